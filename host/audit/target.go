package audit

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// target is one thing that a host would connect to. It may hold secrets, and
// only its safe locator may be shown or sent.
type target struct {
	// locators are spellings of it, from the one as written to the plainest. An approval
	// may be of any.
	locators []trust.Locator
	// url is set for a remote server, also behind a bridge.
	url string
	// safe is the plainest locator, without whatever could be a credential.
	safe    trust.Locator
	guarded bool
	// doubt is why it cannot be told what the host would connect to, if it cannot.
	doubt trust.Reason
}

func unclear(message string) target {
	return target{doubt: trust.Reason{Code: ReasonUnreadable, Message: message}}
}

// A host's environment is not ours, so no variable is ever filled in.
var unresolved = trust.Reason{Code: ReasonUnresolved, Message: "It depends on a variable, which only the host can fill in."}

func urlTarget(url string) target {
	t := target{locators: []trust.Locator{host.Remote(url)}, url: url}
	if question, err := t.locators[0].Question(); err == nil {
		t.safe = question.Wanted()
	}
	if hosts.HasVariable(url) {
		t.doubt = unresolved
	}
	return t
}

// commandTargets sees through a whole line in command, cmd /c, the guard and
// mcp-remote. It never sees through what a shell could turn into several programs.
func commandTargets(command string, args []string) []target {
	forms := []launch.Command{slices.Concat([]string{command}, args)}
	if strings.ContainsAny(command, shellSyntax) {
		return []target{{locators: []trust.Locator{host.Command(forms[0]...)}, doubt: scripted}}
	}
	if words, ok := splitLine(command); ok {
		if _, misleads := bridge(forms[0]); misleads { // the line only ends like a launcher's path
			forms = nil
		}
		forms = append(forms, slices.Concat(words, args))
	}
	return seeThrough(forms, maxGuards)
}

func bridge(argv launch.Command) (url string, ok bool) {
	l := launch.Read(argv.WithBareNames(launch.IsAbsolute))
	return l.URL, l.Kind == launch.KindBridge
}

// maxGuards bounds the work on a guard in front of a guard.
const maxGuards = 4

func seeThrough(forms []launch.Command, guards int) []target {
	if inner, ok := behindCmd(forms[len(forms)-1]); ok {
		forms = append(forms, inner)
	}
	argv := forms[len(forms)-1]
	if guards > 0 && len(argv) > 2 && isProgram(argv[0], "carded") && argv[1] == "guard" {
		if targets := behindGuard(argv[2:], guards-1); len(targets) > 0 {
			for i := range targets {
				targets[i].guarded = true
			}
			return targets
		}
	}
	if url, ok := bridge(argv); ok {
		// The question stays the command, so that a revocation of the bridge counts.
		t := urlTarget(url)
		t.locators = []trust.Locator{host.Command(withoutHeaders(argv, url)...)}
		return []target{t}
	}
	var t target
	for _, form := range forms {
		t.locators = append(t.locators, host.Command(form...))
	}
	if slices.ContainsFunc(argv, hosts.HasVariable) {
		t.doubt = unresolved
	}
	// An assignment or a line that was not split can end in a secret.
	if question, err := trust.AboutCommand(argv); err == nil && (isWindowsProgram(argv[0]) || !strings.ContainsAny(argv[0], "= \t\n") && !strings.Contains(argv[0], "://")) {
		t.safe = question.Wanted()
	}
	return []target{t}
}

// withoutHeaders ends a bridge's command at its URL. A token after that can be
// longer than a question may be.
func withoutHeaders(argv launch.Command, url string) launch.Command {
	for end := len(argv); end > 0; end-- {
		if argv[end-1] == url {
			return argv[:end]
		}
	}
	return argv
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
	if !strings.ContainsAny(line, " \t") || strings.ContainsAny(line, shellSyntax) || strings.Contains(line, `\"`) || isWindowsProgram(line) {
		return nil, false
	}
	words, err := shellquote.Split(strings.ReplaceAll(line, `\`, `\\`))
	return words, err == nil && len(words) > 0
}

// behindCmd returns what cmd /c runs, if that is one program.
func behindCmd(argv launch.Command) (launch.Command, bool) {
	if !isProgram(argv[0], "cmd") {
		return nil, false
	}
	rest := argv[1:]
	for len(rest) > 0 && slices.Contains([]string{"/d", "/s", "/q"}, strings.ToLower(rest[0])) {
		rest = rest[1:]
	}
	if len(rest) < 2 || !strings.EqualFold(rest[0], "/c") || strings.ContainsAny(strings.Join(rest, ""), "&|<>^%\n\r") {
		return nil, false
	}
	if words, ok := splitLine(rest[1]); ok {
		return slices.Concat(words, rest[2:]), true
	}
	return rest[1:], true
}

var absolutePath = regexp.MustCompile(`^(/|[A-Za-z]:/)`)

// isProgram is false for a relative path, where a project could put anything.
func isProgram(command, name string) bool {
	command = strings.ReplaceAll(command, `\`, "/")
	return strings.TrimSuffix(strings.ToLower(path.Base(command)), ".exe") == name && (!strings.Contains(command, "/") || absolutePath.MatchString(command))
}
