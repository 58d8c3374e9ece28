package launch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxPatterns bounds the patterns of one approval, which a decision tries in turn.
const maxPatterns = 64

// Terms are what an approval says about a launch, beyond the command that it was shown.
type Terms struct {
	// Args are patterns (see [CheckPattern]) or [Any]. With none, the arguments that
	// were shown are allowed.
	Args []string
	// Env names the variables that change code and may have any value, or be absent.
	Env []string
	// Values narrow placeholders by name. [Any] among them allows every value. A
	// placeholder in an option of the launcher matches nothing until it is named here.
	Values map[string][]string
}

// Rule tells the launches that an approval allows. It is safe for concurrent use.
type Rule struct {
	launch Launch
	terms  Terms
	// options and settings are wanted exactly, and sorted by name.
	options, settings []namedTemplate
	// patterns stand for the arguments, or for the whole of a command that is
	// matched word for word. With anyArgs the one pattern is what was shown.
	patterns []pattern
	anyArgs  bool
	// readWord reads a word of the shown command.
	readWord func(string) template
}

type namedTemplate struct {
	name string
	template
}

// NewRule makes the rule for a shown command, in which {name} is a placeholder.
// Errors never repeat the command or the terms.
func NewRule(shown Command, terms Terms) (*Rule, error) {
	r := &Rule{launch: Read(shown), terms: terms, readWord: shownTemplate}
	if err := r.checkSource(); err != nil {
		return nil, err
	}
	if err := r.readPatterns(); err != nil {
		return nil, err
	}
	if err := r.compile(); err != nil {
		return nil, err
	}
	return r, nil
}

// LiteralRule makes the rule for a command that was approved without terms, in
// which braces and brackets are only text.
func LiteralRule(shown Command) *Rule {
	r := &Rule{launch: Read(shown), readWord: literalTemplate}
	r.patterns = []pattern{patternFrom(r.subject(&r.launch), literalTemplate)}
	_ = r.compile() // only placeholders can fail it
	return r
}

// Launch is what the shown command runs. The caller must not change it.
func (r *Rule) Launch() *Launch { return &r.launch }

// Named returns the names for which the terms give values.
func (r *Rule) Named() []string { return slices.Sorted(maps.Keys(r.terms.Values)) }

func (r *Rule) wordForWord() bool { return r.launch.Kind == KindOpaque || r.launch.Kind == KindBridge }

// subject is the words of a launch that the patterns are about.
func (r *Rule) subject(l *Launch) []string {
	if r.wordForWord() {
		return l.Command
	}
	return l.Args
}

func patternFrom(words []string, read func(string) template) pattern {
	p := make(pattern, len(words))
	for i, word := range words {
		p[i].template = read(word)
	}
	return p
}

// checkSource refuses a rule under which a value would choose what runs.
func (r *Rule) checkSource() error {
	shown := r.launch.Command
	if len(shown) == 0 {
		return errors.New("the command is empty")
	}
	if err := patternFrom(shown, shownTemplate).checkSize(); err != nil {
		return err
	}
	filled := Read(r.fillWords(shown, func(string) string { return sampleValue }))
	if filled.Command[0] != shown[0] || filled.Kind != r.launch.Kind || !r.wordForWord() && filled.Source != r.launch.Source {
		return errors.New("a placeholder or a variable cannot stand for the program, its script or its package")
	}
	return nil
}

func (r *Rule) readPatterns() error {
	switch {
	case r.wordForWord() && len(r.terms.Args) > 0:
		return errors.New("the command cannot be read whole, so it is matched word for word and takes no terms for its arguments")
	case len(r.terms.Args) > maxPatterns:
		return fmt.Errorf("there are more than %d patterns", maxPatterns)
	case r.wordForWord():
		r.patterns = []pattern{patternFrom(r.launch.Command, shownTemplate)}
		return nil
	}
	for _, text := range r.terms.Args {
		p, err := parsePattern(text)
		if err != nil {
			return err
		}
		r.patterns, r.anyArgs = append(r.patterns, p), r.anyArgs || text == Any
	}
	if r.anyArgs || r.patterns == nil {
		r.patterns = []pattern{patternFrom(r.launch.Args, shownArgument)}
		return r.patterns[0].checkSize()
	}
	return nil
}

func (r *Rule) compile() error {
	var errs []error
	for _, p := range r.patterns {
		s := r.argumentScope()
		for i := range p {
			errs = append(errs, p[i].compile(s))
		}
	}
	if !r.wordForWord() {
		compile := func(options []Option) []namedTemplate {
			var templates []namedTemplate
			for _, option := range options {
				t := r.readWord(option.Value)
				errs = append(errs, t.compile(r.optionScope()))
				templates = append(templates, namedTemplate{option.Name, t})
			}
			return templates
		}
		r.options, r.settings = compile(r.launch.Options), compile(r.decisiveSettings(&r.launch))
	}
	return cmp.Or(errs...)
}

func (r *Rule) optionScope() scope {
	return scope{values: r.terms.Values, needsValue: func(string) bool { return true }}
}

// argumentScope treats a placeholder that a launcher in an opaque command could
// read itself like one in its options.
func (r *Rule) argumentScope() scope {
	if !r.wordForWord() {
		return scope{values: r.terms.Values}
	}
	var words []string
	f := finder{launcherWords: &words}
	f.findAll(r.launch.Command)
	guarded := map[string]bool{}
	for _, word := range words {
		t := r.readWord(word)
		for _, name := range t.names() {
			guarded[name] = true
		}
	}
	return scope{values: r.terms.Values, needsValue: func(name string) bool { return guarded[name] }, plainOnly: true}
}

// decides reports whether a variable must be as it was shown.
func (r *Rule) decides(name string) bool {
	return ChangesCode(name) && !slices.ContainsFunc(r.terms.Env, func(free string) bool { return strings.EqualFold(free, name) })
}

// decisiveSettings returns the settings that count as options, sorted by name.
// Names that differ only in case keep their order, since the last may win.
func (r *Rule) decisiveSettings(l *Launch) []Option {
	var settings []Option
	for s := range l.settings {
		if !r.decides(s.name) {
			continue
		}
		if s.inContainer {
			s.text = "--env " + s.text
		}
		settings = append(settings, Option{s.name, s.text})
	}
	slices.SortStableFunc(settings, func(a, b Option) int { return strings.Compare(lowerASCII(a.Name), lowerASCII(b.Name)) })
	return settings
}

// Placeholders names those in the shown command and the patterns, each once.
func (r *Rule) Placeholders() []string {
	var names []string
	for _, p := range r.patterns {
		for _, name := range r.namesIn(p) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
