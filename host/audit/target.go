package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// target is one thing that a host would connect to. It may hold secrets.
type target struct {
	url string
	// readings are the commands that hosts could make of the entry, the likeliest last.
	readings []launch.Command
	// env names the variables and keys that the entry sets, of those that change what code runs.
	env []string
	// guard is set for a server behind `carded guard`.
	guard *guard
	// doubt is why it cannot be told what the host would connect to, if it cannot.
	doubt trust.Reason
}

func unclear(message string) target {
	return target{doubt: trust.Reason{Code: ReasonUnreadable, Message: message}}
}

// commandTarget also reads a whole line in command, as the hosts do that hand it to a shell.
func commandTarget(command string, args []string) target {
	t := target{readings: []launch.Command{slices.Concat([]string{command}, args)}}
	if strings.ContainsAny(command, shellSyntax) {
		t.doubt = scripted
	} else if words, ok := splitLine(command); ok {
		t.readings = append(t.readings, slices.Concat(words, args))
	}
	return t
}

// shellSyntax is what lets a line run more than it seems to, in sh or in cmd.
const shellSyntax = "&|<>^;`\n\r"

var scripted = trust.Reason{Code: ReasonUnreadable, Message: "Its command has shell syntax, so it may run more than one program."}

var windowsProgram = regexp.MustCompile(`(?i)^[a-z]:[\\/][\w ().\\/-]*\.(exe|cmd|bat)$`)

// isWindowsProgram tells a path with spaces from a command line.
func isWindowsProgram(command string) bool {
	return windowsProgram.MatchString(command) && !strings.Contains(command, " -")
}

// splitLine splits a command line, and keeps the backslashes of Windows paths.
func splitLine(line string) (launch.Command, bool) {
	if !strings.ContainsAny(line, " \t") || strings.Contains(line, `\"`) || strings.HasPrefix(strings.TrimSpace(line), "[") || isWindowsProgram(line) {
		return nil, false
	}
	words, err := launch.ParseCommand(strings.ReplaceAll(line, `\`, `\\`))
	return words, err == nil
}
