package card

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
	var argv []string
	var err error
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		err = json.Unmarshal([]byte(text), &argv, jsontext.AllowInvalidUTF8(true))
	} else {
		argv, err = shellquote.Split(text)
	}
	if err != nil || len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command must be a JSON array of strings or a properly quoted command line")
	}
	return argv, nil
}

// String quotes the command for a POSIX shell. Different commands never give
// the same string.
func (c Command) String() string { return shellquote.Join(c...) }

// Bridge returns the URL behind a command that only runs mcp-remote. A command
// that could run anything else is no bridge: one with an option of its launcher,
// a shell operator, or a program that the working directory supplies.
func (c Command) Bridge() (string, bool) {
	inner := c.unwrapped()
	if len(inner) == 0 || isRelativePath(c[0]) || isRelativePath(inner[0]) {
		return "", false
	}
	if len(inner) < len(c) && strings.ContainsAny(strings.Join(inner, ""), "&|<>^%\n\r") {
		return "", false
	}
	args := []string(inner[1:])
	if programName(inner[0]) != "mcp-remote" {
		launch := c.Launch()
		if !launch.plain || len(launch.Packages) != 1 || launch.Packages[0].ID != "pkg:npm/mcp-remote" {
			return "", false
		}
		args = launch.arguments
	}
	for len(args) > 2 && args[0] == "--header" {
		args = args[2:]
	}
	if len(args) == 0 || !strings.Contains(args[0], "://") {
		return "", false
	}
	return args[0], true
}

// unwrapped drops the "cmd /c" that Windows needs in front of a script.
func (c Command) unwrapped() Command {
	if len(c) > 2 && programName(c[0]) == "cmd" && strings.EqualFold(c[1], "/c") {
		return c[2:]
	}
	return c
}

func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

func isRelativePath(program string) bool {
	onDrive := len(program) > 2 && (program[1:3] == `:\` || program[1:3] == ":/")
	return strings.ContainsAny(program, `/\`) && program[0] != '/' && !onDrive
}
