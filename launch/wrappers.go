package launch

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kballard/go-shellquote"
	"mvdan.cc/sh/v3/syntax"
)

// maxWrappers bounds the work on wrappers within wrappers.
const maxWrappers = 4

// wrapper is env, cmd /c or sh -c around one other command.
type wrapper struct {
	// head is the wrapper's own words.
	head Command
	// assignments are NAME=value.
	assignments []string
	form        form
}

// form is how a wrapper holds its command.
type form uint8

const (
	asWords form = iota
	asCmdLine
	asScript
)

// unwrap takes off the wrappers that run exactly one command, outermost first.
func unwrap(c Command) (wrappers []wrapper, inner Command) {
	for len(wrappers) < maxWrappers {
		var w wrapper
		var next Command
		switch name := ProgramName(c[0]); {
		case name == "env":
			w, next = unwrapEnv(c)
		case name == "cmd":
			w, next = unwrapCmd(c)
		case isShell(name):
			w, next = unwrapShell(c)
		}
		if len(next) == 0 {
			break
		}
		wrappers, c = append(wrappers, w), next
	}
	return wrappers, c
}

func isShell(name string) bool {
	return name == "sh" || name == "bash" || name == "zsh" || name == "dash"
}

// wrap undoes [unwrap].
func wrap(wrappers []wrapper, c Command) Command {
	for _, w := range slices.Backward(wrappers) {
		switch {
		case w.form == asScript:
			c = slices.Concat(w.head, Command{script(w.assignments, c)})
		case w.form == asCmdLine && !slices.ContainsFunc(c, needsCmdQuotes):
			c = slices.Concat(w.head, Command{strings.Join(c, " ")})
		default:
			c = slices.Concat(w.head, w.assignments, c)
		}
	}
	return c
}

func unwrapEnv(c Command) (wrapper, Command) {
	start := 1
	if len(c) > 1 && c[1] == "--" {
		start++
	}
	end := start
	for end < len(c) && isAssignment(c[end]) {
		end++
	}
	if end < len(c) && strings.HasPrefix(c[end], "-") {
		return wrapper{}, nil
	}
	return wrapper{head: c[:start], assignments: c[start:end]}, c[end:]
}

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && isName(name)
}

var (
	// cmdSyntax lets cmd run another program, or fill in a variable.
	cmdSyntax = charsetOf("&|<>^%\n\r")
	// windowsProgram tells a path with spaces from a command line.
	windowsProgram = regexp.MustCompile(`(?i)^[a-z]:[\\/][^":]*\.(exe|cmd|bat)$`)
)

func needsCmdQuotes(word string) bool { return word == "" || strings.ContainsAny(word, " \t\"") }

func unwrapCmd(c Command) (wrapper, Command) {
	at := 1
	for at < len(c) && slices.Contains([]string{"/d", "/s", "/q"}, lowerASCII(c[at])) {
		at++
	}
	if at+1 >= len(c) || lowerASCII(c[at]) != "/c" || slices.ContainsFunc(c[at:], cmdSyntax.any) {
		return wrapper{}, nil
	}
	w, rest := wrapper{head: c[:at+1]}, c[at+1:]
	switch {
	case !needsCmdQuotes(rest[0]), windowsProgram.MatchString(rest[0]) && !strings.Contains(rest[0], " -"):
		return w, rest
	// Where cmd splits a line that has more quotes depends on how the host escapes them.
	case len(rest) > 1 || strings.Contains(rest[0], `"`):
		return wrapper{}, nil
	}
	w.form = asCmdLine
	return w, strings.FieldsFunc(rest[0], func(r rune) bool { return r == ' ' || r == '\t' })
}

func unwrapShell(c Command) (wrapper, Command) {
	if len(c) != 3 || c[1] != "-c" {
		return wrapper{}, nil
	}
	call := simpleCommand(c[2])
	if call == nil {
		return wrapper{}, nil
	}
	w := wrapper{head: c[:2], form: asScript}
	for _, assign := range call.Assigns {
		value, ok := "", true
		if assign.Value != nil {
			value, ok = literal(c[2], assign.Value)
		}
		if !ok || assign.Append || assign.Index != nil || assign.Array != nil {
			return wrapper{}, nil
		}
		w.assignments = append(w.assignments, assign.Name.Value+"="+value)
	}
	var inner Command
	for _, arg := range call.Args {
		word, ok := literal(c[2], arg)
		if !ok {
			return wrapper{}, nil
		}
		inner = append(inner, word)
	}
	if len(inner) > 0 && inner[0] == "exec" {
		inner = inner[1:]
	}
	return w, inner
}

// simpleCommand returns the one command that a script consists of, or nil.
func simpleCommand(script string) *syntax.CallExpr {
	// Shells differ on control characters, and take a script that starts so for options.
	if len(script) > MaxCommandBytes || strings.ContainsFunc(script, unicode.IsControl) || startsWithAny(script, "-+") {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	statement := file.Stmts[0]
	call, _ := statement.Cmd.(*syntax.CallExpr)
	if statement.Negated || statement.Background || statement.Coprocess || len(statement.Redirs) > 0 {
		return nil
	}
	return call
}

var (
	escapedOrPlaceholder = regexp.MustCompile(`\\.|` + placeholderSyntax)
	// expands finds what one of the shells would expand outside quotes. zsh turns =name into a path.
	expands = regexp.MustCompile(`[*?[{}$]|(^|[=:])~|(^|:)=`)
)

// literal returns a word of a script, if every shell takes it as it is written.
func literal(script string, word *syntax.Word) (string, bool) {
	for _, part := range word.Parts {
		var plain bool
		switch part := part.(type) {
		case *syntax.Lit:
			plain = !expands.MatchString(escapedOrPlaceholder.ReplaceAllString(part.Value, "_"))
		case *syntax.SglQuoted:
			plain = !part.Dollar
		case *syntax.DblQuoted:
			plain = !part.Dollar && !slices.ContainsFunc(part.Parts, isExpansion)
		}
		if !plain {
			return "", false
		}
	}
	words, err := shellquote.Split(script[word.Pos().Offset():word.End().Offset()])
	if err != nil || len(words) != 1 {
		return "", false
	}
	return words[0], true
}

func isExpansion(part syntax.WordPart) bool {
	_, plain := part.(*syntax.Lit)
	return !plain
}

// script writes a simple command that [unwrapShell] reads back.
func script(assignments []string, c Command) string {
	var words []string
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		words = append(words, name+"="+quote(value))
	}
	for i, word := range c {
		if i == 0 && syntax.IsKeyword(word) {
			words = append(words, singleQuote(word))
		} else {
			words = append(words, quote(word))
		}
	}
	return strings.Join(words, " ")
}

func quote(word string) string {
	if word != "" && plainToken.all(word) && !expands.MatchString(word) {
		return word
	}
	return singleQuote(word)
}

func singleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
