package launch

import (
	"maps"
	"slices"
)

// maxCommands bounds what one rule adds to an export.
const maxCommands = 64

// sampleValue fills a placeholder for which the terms name no value.
const sampleValue = "sample"

// Commands returns up to 64 commands that the rule allows and that need no value
// from a user: each pattern with and without its optional parts, filled with the
// named values. For any arguments it is the shown command.
func (r *Rule) Commands() []Command {
	var commands []Command
	for _, p := range r.patterns {
		for _, words := range r.choices(p, 0, len(p)) {
			for _, values := range r.combinations(r.namesIn(words)) {
				c := r.command(words, func(name string) string { return values[name] })
				l := Read(c)
				if r.Match(&l).What == MismatchNone && !slices.ContainsFunc(commands, func(other Command) bool { return slices.Equal(other, c) }) {
					commands = append(commands, c)
				}
				if len(commands) == maxCommands {
					return commands
				}
			}
		}
	}
	return commands
}

// Samples returns a command for each pattern, without its optional parts, and with
// a named or made-up value for each placeholder. The rule refuses one whose
// placeholder needs a value that the terms do not name.
func (r *Rule) Samples() []Command {
	samples := make([]Command, len(r.patterns))
	for i, p := range r.patterns {
		var required pattern
		for at := 0; at < len(p); at = max(at+1, p[at].skipTo) {
			if p[at].isWord() {
				required = append(required, p[at])
			}
		}
		samples[i] = r.command(required, func(name string) string { return append(r.namedValues(name), sampleValue)[0] })
	}
	return samples
}

func (r *Rule) namedValues(name string) []string {
	return slices.DeleteFunc(slices.Clone(r.terms.Values[name]), func(value string) bool { return value == Any })
}

// choices lists the ways to take or leave the optional parts among some steps, the
// shortest first. It leaves out those with a placeholder that has no named value.
func (r *Rule) choices(p pattern, from, to int) []pattern {
	all := []pattern{nil}
	for at := from; at < to; at = max(at+1, p[at].skipTo) {
		endings := []pattern{p[at : at+1]}
		if !p[at].isWord() {
			endings = append([]pattern{nil}, r.choices(p, at+1, p[at].skipTo)...)
		} else if len(r.combinations(p[at].names())) == 0 {
			return nil
		}
		var longer []pattern
		for _, ending := range endings {
			for _, start := range all[:min(len(all), maxCommands-len(longer))] {
				longer = append(longer, slices.Concat(start, ending))
			}
		}
		all = longer
	}
	return all
}

// combinations lists the ways to give each placeholder one of its named values.
func (r *Rule) combinations(names []string) []map[string]string {
	all := []map[string]string{{}}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		var longer []map[string]string
		for _, start := range all {
			for _, value := range r.namedValues(name) {
				if len(longer) < maxCommands {
					next := maps.Clone(start)
					next[name] = value
					longer = append(longer, next)
				}
			}
		}
		all = longer
	}
	return all
}

// namesIn lists the placeholders of the shown command with these arguments.
func (r *Rule) namesIn(args pattern) []string {
	var names []string
	r.command(args, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// command is the shown command with other arguments, and a value for each placeholder.
func (r *Rule) command(args pattern, value func(name string) string) Command {
	var wrappers []wrapper
	var words Command
	if !r.wordForWord() {
		wrappers, words = r.launch.editable()
		for i, w := range wrappers {
			wrappers[i].assignments = r.fillWords(w.assignments, value)
		}
		words = r.fillWords(words[:r.launch.argsAt], value)
	}
	for i := range args {
		if args[i].isWord() {
			words = append(words, args[i].fill(value))
		}
	}
	if r.wordForWord() || !r.isShown(words, wrappers) {
		return wrap(wrappers, words)
	}
	return slices.Clone(r.launch.Command) // as it was written, since a host's list compares words
}

func (r *Rule) isShown(words Command, wrappers []wrapper) bool {
	return slices.Equal(words, r.launch.words) &&
		slices.EqualFunc(wrappers, r.launch.wrappers, func(a, b wrapper) bool { return slices.Equal(a.assignments, b.assignments) })
}

func (r *Rule) fillWords(words []string, value func(name string) string) []string {
	filled := make([]string, len(words))
	for i, word := range words {
		t := r.readWord(word)
		filled[i] = t.fill(value)
	}
	return filled
}
