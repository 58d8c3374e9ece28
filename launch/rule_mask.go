package launch

import (
	"slices"
	"strings"
)

// Mask returns the command of a launch that the rule allows, with each placeholder in place of
// its value and with secrets redacted, so that it may be shown. It is nil for any
// other launch.
func (r *Rule) Mask(l *Launch) Command {
	if r.Match(l).What != MismatchNone {
		return nil
	}
	if r.wordForWord() {
		return Redact(r.launch.Command)
	}
	wrappers, words := l.editable()
	for _, w := range wrappers {
		for i, text := range w.assignments {
			w.assignments[i] = r.maskSetting(text)
		}
	}
	seen := map[string]int{}
	for _, g := range l.given {
		if g.role == roleEnv {
			g.setValue(words, r.maskSetting(g.value))
		} else if shown, ok := r.shownPlaceholder(g, seen[g.name]); ok && g != l.specFrom {
			g.setValue(words, shown)
		}
		seen[g.name]++
	}
	return Redact(wrap(wrappers, append(words[:l.argsAt], r.maskArgs(l.Args)...)))
}

// maskSetting returns the shown setting of the same name, if that has a placeholder.
func (r *Rule) maskSetting(text string) string {
	for s := range r.launch.settings {
		if t := r.readWord(s.text); !t.isLiteral() && strings.HasPrefix(text, s.name+"=") {
			return s.text
		}
	}
	return text
}

// shownPlaceholder returns the value of the nth shown option of that name, if it has a placeholder.
func (r *Rule) shownPlaceholder(g given, n int) (string, bool) {
	for _, shown := range r.launch.given {
		if shown.name != g.name {
			continue
		}
		if n == 0 {
			t := r.readWord(shown.value)
			return shown.value, !t.isLiteral()
		}
		n--
	}
	return "", false
}

func (r *Rule) maskArgs(args []string) []string {
	p, steps, ok := r.matchingPattern(args)
	if !ok {
		return args // the rule allows any
	}
	var masked []string
	for _, at := range slices.Compact(steps) {
		masked = append(masked, p[at].shown())
	}
	return masked
}
