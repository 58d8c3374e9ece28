package launch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// Redact replaces what looks like a secret, and each variable that a host would
// fill in, with a placeholder that is named after its place. Redacting again
// changes nothing. Variables in a shell's script are the shell's, and stay.
func Redact(c Command) Command {
	// One placeholder can uncover the next, such as a secret that began with a variable.
	for range maxRedactions {
		redacted := nameVariables(redactSecrets(c))
		if slices.Equal(redacted, c) {
			return redacted
		}
		c = redacted
	}
	return c
}

const maxRedactions = 8

// HasSecret reports whether [Redact] would find a secret. A variable is none.
func HasSecret(c Command) bool { return !slices.Equal(redactSecrets(c), c) }

func redactSecrets(c Command) Command {
	redacted := redactor{}.words(c, 0)
	if slices.Equal(redacted, c) {
		return redacted
	}
	l := Launch{Command: c}
	if !l.read() || l.launcher == nil || l.spec.pkg.isGit() {
		return redacted
	}
	return redactor{sources: append([]string{l.specText()}, l.words[l.operandAt:l.argsAt]...)}.words(c, 0)
}

// redactor finds the secrets in the words of one command.
type redactor struct {
	// sources are the words that name what runs, which may look like anything.
	sources []string
}

// maxScripts bounds the work on scripts within scripts.
const maxScripts = 4

func (r redactor) words(words []string, depth int) []string {
	redacted := slices.Clone(words)
	for i, word := range words {
		switch {
		case slices.Contains(r.sources, word):
		case depth < maxScripts && isScript(words, i, depth):
			redacted[i] = r.script(word, depth+1)
		default:
			redacted[i] = redactWord(nameBefore(words, i), word)
		}
	}
	return redacted
}

// nameBefore returns the option or header that a word may be the value of.
func nameBefore(words []string, i int) string {
	switch {
	case i > 0 && isOption(words[i-1]) && !strings.Contains(words[i-1], "="):
		return words[i-1]
	case i > 1 && words[i-2] == "--headers": // mcp-proxy takes a name and a value
		return words[i-1]
	}
	return ""
}

var (
	shellOption  = regexp.MustCompile(`^-[a-z]{0,3}c$`)
	scriptOption = regexp.MustCompile(`(?i)^(/[ck]|-S|--?(command|call|stdio))$`)
	// scriptWord is a word of a script with its quotes, or an operator.
	scriptWord = regexp.MustCompile(`(?s)(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s;&|()<>])+|[;&|()<>\n]`)
	// optionWithin finds a line that has options, wherever it stands.
	optionWithin = regexp.MustCompile(`^[\w./\\:@-]+ (?:[^"']* )?--?[A-Za-z]`)
)

// isScript tells a command line from a value with spaces in it.
func isScript(words []string, i, depth int) bool {
	switch {
	case !strings.ContainsAny(words[i], " \t\n"):
		return false
	case i == 0:
		return depth == 0 || !isAssignment(words[0])
	case shellOption.MatchString(words[i-1]), scriptOption.MatchString(words[i-1]):
		return true
	}
	return optionWithin.MatchString(words[i]) && !isCredentialName(nameBefore(words, i))
}

// script redacts each word of a script, and leaves the rest as it is written.
func (r redactor) script(script string, depth int) string {
	written := scriptWord.FindAllString(script, -1)
	words := slices.Clone(written)
	for i, word := range written {
		if startsWithAny(word, ";&|()<>\n") {
			words[i] = "" // the next word is no value of the one before
		} else if unquoted, err := shellquote.Split(word); err == nil && len(unquoted) == 1 {
			words[i] = unquoted[0]
		}
	}
	redacted, i := r.words(words, depth), -1
	return scriptWord.ReplaceAllStringFunc(script, func(word string) string {
		i++
		return requote(word, words[i], redacted[i])
	})
}

// requote makes the change from before to after in a word that is written with quotes.
func requote(written, before, after string) string {
	if before == after {
		return written
	}
	if written == before {
		return after
	}
	start, end := 0, 0
	for start < min(len(before), len(after)) && before[start] == after[start] {
		start++
	}
	for end < min(len(before), len(after))-start && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	old := before[start : len(before)-end]
	if at := strings.LastIndex(written, old); old != "" && at >= 0 {
		changed := written[:at] + after[start:len(after)-end] + written[at+len(old):]
		if words, err := shellquote.Split(changed); err == nil && slices.Equal(words, []string{after}) {
			return changed
		}
	}
	if name, value, _ := strings.Cut(after, "="); isAssignment(after) {
		return name + "=" + singleQuote(value)
	}
	return singleQuote(after)
}

// variableSyntax takes ${A:-${B}} whole, and what is nested deeper up to its first end.
const variableSyntax = `\$+\{(?:[^{}]|\{[^{}]*\})*\}|\$+\{[^}]*\}|\{(?:env|file):[^{}]*\}|\$+[A-Z_][A-Z0-9_]*\b`

var (
	hostVariable    = regexp.MustCompile(variableSyntax)
	windowsVariable = regexp.MustCompile(`%[A-Za-z_]\w{2,}%`)
	// variableStem captures the name in ${env:NAME}, ${NAME:-default} and their kin.
	variableStem = regexp.MustCompile(`^[$%{]+(?:(?:env|input|localEnv|config|secrets|user_config)[:.])?([\w.-]*)`)
)

func nameVariables(c Command) Command {
	name := func(variable string) string {
		return "{" + placeholderName(variableStem.FindStringSubmatch(variable)[1], "variable") + "}"
	}
	named, inShell := slices.Clone(c), false
	for i, word := range c {
		inShell = inShell || isShell(ProgramName(word))
		if !strings.ContainsAny(word, "$%:") || inShell && i > 0 && shellOption.MatchString(c[i-1]) {
			continue
		}
		named[i] = hostVariable.ReplaceAllStringFunc(word, name)
		// In a URL these are escapes, and cmd fills in its own.
		if !strings.Contains(word, "://") && ProgramName(c[0]) != "cmd" {
			named[i] = windowsVariable.ReplaceAllStringFunc(named[i], name)
		}
	}
	return named
}
