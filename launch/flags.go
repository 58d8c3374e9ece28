package launch

import (
	"maps"
	"strings"
)

// role is what an option of a launcher or an interpreter does.
type role uint8

const (
	// roleOption changes what runs or what it can reach, so an approval must name it.
	roleOption role = iota
	// roleHarmless decides nothing.
	roleHarmless
	// roleSource names the package, or an interpreter's module or archive.
	roleSource
	// roleExtra names further packages.
	roleExtra
	// roleUnlisted installs further packages, which the command does not name.
	roleUnlisted
	// roleEnv sets a variable in a container.
	roleEnv
)

// flag is an option that a program accepts.
type flag struct {
	// name is the one name for all its spellings.
	name   string
	role   role
	valued bool
	// joined means that its value is never the next word.
	joined bool
}

// flagTable finds a flag by any of its spellings.
type flagTable map[string]*flag

// flags builds a table from entries such as "--volume|-v=". The first spelling is
// the name. A final "=" means a value, and "+" a value within the same word.
func flags(r role, entries string) flagTable {
	table := flagTable{}
	for entry := range strings.FieldsSeq(entries) {
		names := strings.TrimRight(entry, "=+")
		spellings := strings.Split(names, "|")
		f := &flag{name: spellings[0], role: r, valued: names != entry, joined: strings.HasSuffix(entry, "+")}
		for _, spelling := range spellings {
			table[spelling] = f
		}
	}
	return table
}

func merge(tables ...flagTable) flagTable {
	all := flagTable{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

// dialect is how a program's parser reads options.
type dialect uint8

const (
	// getopt also reads clusters such as -it and -eNAME.
	getopt dialect = iota
	// pflag is getopt, and also reads --rm=false.
	pflag
	// nopt is npm's parser. It would read the x of --yes=x as an operand, and the
	// "true" after --yes as its value, so both are refused.
	nopt
)

func isNoptValue(word string) bool { return word == "true" || word == "false" || word == "null" }

// given is an option as a command gives it. Its value is the end of that word.
type given struct {
	*flag
	value string
	word  int
}

// optionReader reads the options in a command, and refuses any that it does not
// know by its exact spelling.
type optionReader struct {
	words   []string
	next    int
	dialect dialect
	// given leaves out harmless options that have no value.
	given []given
}

// readOptions stops before an operand or "--", and after an option in roleSource
// if untilSource is set.
func (r *optionReader) readOptions(table flagTable, untilSource bool) bool {
	for r.next < len(r.words) && r.words[r.next] != "--" && strings.HasPrefix(r.words[r.next], "-") {
		if !r.readOption(table) {
			return false
		}
		if untilSource && r.endsInSource() {
			break
		}
	}
	return true
}

func (r *optionReader) endsInSource() bool {
	return len(r.given) > 0 && r.given[len(r.given)-1].role == roleSource
}

// skip passes over the next word if it is that one.
func (r *optionReader) skip(word string) bool {
	if r.next == len(r.words) || r.words[r.next] != word {
		return false
	}
	r.next++
	return true
}

func (r *optionReader) readOption(table flagTable) bool {
	word := r.words[r.next]
	r.next++
	name, value, joined := strings.Cut(word, "=")
	if f := table[name]; f != nil {
		return r.take(f, value, joined)
	}
	if r.dialect == nopt || len(word) < 2 {
		return false
	}
	for i := 1; i < len(word); i++ {
		f, rest := table["-"+word[i:i+1]], word[i+1:]
		if f == nil {
			return false
		}
		if f.valued {
			return r.take(f, strings.TrimPrefix(rest, "="), rest != "")
		}
		r.take(f, "", false)
	}
	return true
}

// take records an option, with the next word if that is its value.
func (r *optionReader) take(f *flag, value string, joined bool) bool {
	following := ""
	if r.next < len(r.words) {
		following = r.words[r.next]
	}
	switch {
	case f.valued && !joined:
		if f.joined || r.next == len(r.words) || isOption(following) {
			return false
		}
		value = following
		r.next++
	case !f.valued && joined:
		if r.dialect != pflag || value != "true" && value != "false" {
			return false
		}
		value = strings.TrimPrefix(value, "true")
	}
	if r.dialect == nopt && (f.valued && (value == "" || value[0] == '-') || !f.valued && isNoptValue(following)) {
		return false
	}
	if f.valued || f.role != roleHarmless {
		r.given = append(r.given, given{f, value, r.next - 1})
	}
	return true
}
