package launch

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/kballard/go-shellquote"
)

// MaxCommandBytes is the longest command line that is read.
const MaxCommandBytes = 8192

// Command is the argv that starts a local server.
type Command []string

// ParseCommand reads a JSON array of strings, or a line that a POSIX shell would
// split. Errors never repeat the command, which may hold a credential.
func ParseCommand(text string) (Command, error) {
	if len(text) > MaxCommandBytes {
		return nil, fmt.Errorf("the command is longer than %d bytes", MaxCommandBytes)
	}
	argv, err := split(text)
	if err != nil || len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command must be a JSON array of strings or a properly quoted command line")
	}
	return argv, nil
}

func split(text string) ([]string, error) {
	if unquotedLine.all(text) && !strings.Contains(text, "  ") {
		return strings.Split(strings.Trim(text, " "), " "), nil // most lines, in one allocation
	}
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		var argv []string
		err := json.Unmarshal([]byte(text), &argv, jsontext.AllowInvalidUTF8(true))
		return argv, err
	}
	return shellquote.Split(text)
}

// String quotes the command for a POSIX shell. Different commands never give
// the same string.
func (c Command) String() string { return shellquote.Join(c...) }

// ProgramName is the name by which a program is known on any system: without
// its folder and its .exe or .cmd, and in lower case.
func ProgramName(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(lowerASCII(baseName(path)), ".exe"), ".cmd")
}

// IsAbsolute reports whether path starts at a POSIX root or a Windows drive.
func IsAbsolute(path string) bool {
	return strings.HasPrefix(path, "/") || len(path) > 2 && (path[1:3] == `:\` || path[1:3] == ":/")
}

func baseName(path string) string {
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' || path[i] == '\\' {
			return path[i+1:]
		}
	}
	return path
}

func hasPath(program string) bool { return len(baseName(program)) < len(program) }

// isOption reports whether a program could take word for an option.
func isOption(word string) bool {
	number, dashed := strings.CutPrefix(word, "-")
	return dashed && (number == "" || !digits.all(number))
}
