package launch

// matcher matches one pattern with one list of arguments. It tries each step with
// each argument at most once.
type matcher struct {
	pattern pattern
	args    []string
	loosely bool
	// Once the pattern has branched, a bit marks each step that was tried with an
	// argument. The first 64 are in few.
	branched bool
	few      uint64
	tried    []uint64
	// steps gets the step that each argument matched, if it is not nil.
	steps []int
}

func (p pattern) matches(args []string) bool {
	m := matcher{pattern: p, args: args}
	return m.matchFrom(0, 0)
}

// stepsFor returns the step that each argument matches, if they all do.
func (p pattern) stepsFor(args []string, loosely bool) ([]int, bool) {
	m := matcher{pattern: p, args: args, loosely: loosely, steps: make([]int, len(args))}
	return m.steps, m.matchFrom(0, 0)
}

func (m *matcher) matchFrom(at, arg int) bool {
	for ; at < len(m.pattern); at++ {
		s := &m.pattern[at]
		m.branched = m.branched || s.repeats || !s.isWord()
		if m.branched && !m.firstTry(at, arg) {
			return false
		}
		if !s.isWord() {
			if m.matchFrom(s.skipTo, arg) {
				return true
			}
			continue
		}
		if arg == len(m.args) || !s.matches(m.args[arg], m.loosely) {
			return false
		}
		if m.steps != nil {
			m.steps[arg] = at
		}
		arg++
		if s.repeats && m.matchFrom(at, arg) {
			return true
		}
	}
	return arg == len(m.args)
}

func (m *matcher) firstTry(at, arg int) bool {
	bit := at*(len(m.args)+1) + arg
	word := &m.few
	if bit >= 64 {
		if m.tried == nil {
			m.tried = make([]uint64, len(m.pattern)*(len(m.args)+1)/64+1)
		}
		word = &m.tried[bit/64]
	}
	mask := uint64(1) << (bit % 64)
	first := *word&mask == 0
	*word |= mask
	return first
}
