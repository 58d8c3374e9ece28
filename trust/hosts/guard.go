package hosts

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// GuardArgv is the command of every wrapped entry, whose server is named in its variables.
// A host's own allowlist can therefore hold this one line. The program is an absolute
// path, since an entry's own PATH could give the name to any other program.
func GuardArgv(program string) []string { return []string{program, "guard"} }

const (
	// HostVariable holds the ID of the host that a wrapped entry is in.
	HostVariable = "CARDED_HOST"
	// TargetVariable holds the kind of a wrapped entry's target and the number of its words,
	// such as "command:3". The words are in CARDED_TARGET_1 and so on, one in each, so that
	// whatever a host puts in place of its own variables stays within that word. The number
	// keeps an inherited variable from adding a word, and an empty word from being lost.
	TargetVariable = "CARDED_TARGET"

	// The first word of a remote target is its URL, and the others are its headers.
	kindCommand, kindHTTP, kindSSE = "command", "http", "sse"

	maxTargetWords = 1000

	// literalMark goes before a word that looks like the name of a variable, as after docker's -e.
	// In env, Copilot CLI would put that variable's value in its place.
	literalMark = "literal:"
)

var needsMark = regexp.MustCompile(`^\w*[A-Z_]\w*$|^` + literalMark)

// Target is the server behind a wrapped entry: an endpoint, or else a command. It may hold secrets.
type Target struct {
	// Endpoint has a URL and a transport.
	Endpoint card.Endpoint
	// Headers are for the endpoint, each 'NAME: VALUE'.
	Headers []string
	Command launch.Command
}

// Variable is one of those in an entry's env.
type Variable struct{ Name, Value string }

// Env returns the variables that lead [GuardArgv] to the target, in an entry of a host's.
// The host's ID is empty if it is not known.
func (t Target) Env(hostID string) (env []Variable) {
	if hostID != "" {
		env = append(env, Variable{HostVariable, hostID})
	}
	kind, words := kindCommand, []string(t.Command)
	if t.Endpoint.URL != "" {
		kind, words = kindHTTP, slices.Concat([]string{t.Endpoint.URL}, t.Headers)
		if t.Endpoint.Transport == sse {
			kind = kindSSE
		}
	}
	env = append(env, Variable{TargetVariable, fmt.Sprintf("%s:%d", kind, len(words))})
	for i, word := range words {
		if needsMark.MatchString(word) {
			word = literalMark + word
		}
		env = append(env, Variable{wordVariable(i), word})
	}
	return env
}

func wordVariable(index int) string { return TargetVariable + "_" + strconv.Itoa(index+1) }

// ReadTarget is the reverse of [Target.Env]. It reports false if the variables name no
// target. Its errors repeat no value.
func ReadTarget(getenv func(name string) string) (t Target, found bool, err error) {
	summary := getenv(TargetVariable)
	if summary == "" {
		return Target{}, false, nil
	}
	kind, number, _ := strings.Cut(summary, ":")
	count, err := strconv.Atoi(number)
	if err != nil || count < 1 || count > maxTargetWords || !slices.Contains([]string{kindCommand, kindHTTP, kindSSE}, kind) {
		return Target{}, true, fmt.Errorf("%s must be command:N, http:N or sse:N, where N is from 1 to %d", TargetVariable, maxTargetWords)
	}
	words := make([]string, count)
	for i := range words {
		words[i] = strings.TrimPrefix(getenv(wordVariable(i)), literalMark)
	}
	switch {
	case words[0] == "":
		return Target{}, true, fmt.Errorf("%s is empty, and should hold the server's URL or program", wordVariable(0))
	case kind == kindCommand:
		return Target{Command: words}, true, nil
	case kind == kindSSE:
		return Target{Endpoint: card.Endpoint{URL: words[0], Transport: sse}, Headers: words[1:]}, true, nil
	}
	return Target{Endpoint: card.Endpoint{URL: words[0], Transport: streamable}, Headers: words[1:]}, true, nil
}

// IsTargetVariable reports whether [Target.Env] may write a variable of this name.
func IsTargetVariable(name string) bool {
	name = strings.ToUpper(name) // as Windows reads it
	return name == HostVariable || name == TargetVariable || strings.HasPrefix(name, TargetVariable+"_")
}
