package wrap

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust/hosts"
)

// Guard is the one that entries are put behind.
type Guard struct {
	// Program is its absolute path.
	Program string
	// Registry is the URL that it finds, with a token, when it is given no variable. It is empty if there is none.
	Registry string
}

// entry is a server in a file, as far as wrapping needs to understand it.
type entry struct {
	config.Entry
	dialect
	document *config.Document
	// argv is empty for a remote server.
	argv launch.Command
	env  *config.Node
}

func readEntry(d *config.Document, found config.Entry) (e entry, err error) {
	e = entry{Entry: found, dialect: dialectOf(found), document: d}
	e.env = e.Node.Get(e.envKey)
	switch {
	case d.Syntax == hosts.YAML:
		return e, errors.New("it is written in YAML, which cannot be edited in place")
	case e.Node.KeyEnd == 0 || e.Node.Get("transport").Kind == config.Object:
		return e, errors.New("it has no name of its own, or its server is within transport")
	}
	command := e.Node.Get("command")
	words := e.Node.Get("args")
	switch {
	case e.argvInCommand:
		words = command
	case command.Kind == config.Text && command.Text != "":
		e.argv = launch.Command{command.Text}
	case !command.IsEmpty():
		return e, errors.New("its command is not a string")
	}
	args, ok := stringsIn(words, config.Array)
	if _, envOK := stringsIn(e.env, config.Object); !ok || !envOK {
		return e, errors.New("its arguments are not a list of strings, or its env does not list values by name")
	}
	if len(e.argv) == 0 && len(args) > 0 && !e.argvInCommand {
		return e, errors.New("it has arguments and no command")
	}
	if repeatsKey(e.Node) {
		return e, errors.New("it has a key twice")
	}
	e.argv = append(e.argv, args...)
	return e, nil
}

// stringsIn returns the strings of a list, or the values of an object, which may be numbers and the like too.
func stringsIn(n *config.Node, kind config.Kind) (values []string, ok bool) {
	for _, child := range n.Children {
		if child.Kind != config.Text && (kind == config.Array || child.End == 0) {
			return nil, false
		}
		values = append(values, child.Text)
	}
	return values, n.Kind == kind || n.Kind == config.Null
}

func repeatsKey(n *config.Node) bool {
	seen := map[string]bool{}
	return slices.ContainsFunc(n.Members(), func(member *config.Node) bool {
		repeated := seen[member.Key]
		seen[member.Key] = true
		return repeated || repeatsKey(member)
	})
}

func (e entry) getenv(name string) string { return e.env.Get(name).Text }

func (e entry) envNames(matching func(name string) bool) (names []string) {
	for _, member := range e.env.Members() {
		if matching(member.Key) {
			names = append(names, member.Key)
		}
	}
	return names
}

// isWrapped is true whatever the program is called, since it may have moved.
func (e entry) isWrapped() bool {
	return len(e.argv) > 0 && slices.Equal(e.argv, hosts.GuardArgv(e.argv[0])) && e.getenv(hosts.TargetVariable) != ""
}

func (g Guard) isStartedBy(argv launch.Command) bool {
	return len(argv) > 1 && argv[1] == "guard" && (argv[0] == g.Program || launch.ProgramName(argv[0]) == "carded")
}

// plan is what wrapping does to an entry.
type plan struct {
	rewrite
	target  hosts.Target
	outcome Outcome
	note    string
}

// planFor returns the change that puts an entry behind the guard, or why there is no faithful one.
func (g Guard) planFor(e entry) (p plan, err error) {
	p = plan{rewrite: rewrite{pivot: "command", envKey: e.envKey, set: e.commandMembers(hosts.GuardArgv(g.Program))}, outcome: Wrapped}
	if err := e.checkKeys(); err != nil {
		return p, err
	}
	switch {
	case len(e.argv) == 0:
		err = e.planRemote(&p)
	case len(e.urlFields()) > 0:
		err = errors.New("it has both a URL and a command")
	case e.isWrapped():
		p.target, _, err = hosts.ReadTarget(e.getenv)
		if p.outcome = Mended; e.argv[0] == g.Program {
			p.outcome = Unchanged
		}
	case g.isStartedBy(e.argv):
		err = g.planConversion(e, &p)
	default:
		p.target.Command, err = e.argv, g.checkCommand(e)
	}
	if err == nil && p.outcome == Wrapped {
		err = e.checkWords(p.target)
	}
	if err != nil {
		return p, err
	}
	p.setVariables(p.target.Env(e.Host.ID))
	if p.outcome == Wrapped {
		p.removeEnv = append(p.removeEnv, e.envNames(func(name string) bool {
			return hosts.IsTargetVariable(name) && object("", p.setEnv...).Get(name).Kind == config.Null
		})...)
	}
	return p, nil
}

func (r *rewrite) setVariables(variables []hosts.Variable) {
	for _, v := range variables {
		r.setEnv = append(r.setEnv, text(v.Name, v.Value))
	}
}

// planConversion is for a guard that has its target in its arguments.
func (g Guard) planConversion(e entry, p *plan) error {
	target, settings, err := hosts.ReadGuardArgs(e.argv[2:])
	if err != nil {
		return err
	}
	if target.Endpoint.URL == "" && (len(target.Command) == 0 || len(target.Headers) > 0) {
		return errors.New("its guard is given no server, or headers for a command")
	}
	p.target = target
	p.setVariables(settings)
	url, token := hosts.GuardVariable("--url"), hosts.GuardVariable("--token")
	all := object("", slices.Concat(e.env.Members(), p.setEnv)...)
	if all.Get(token).IsEmpty() {
		return nil
	}
	if own := all.Get(url).Text; g.Registry == "" || own != "" && strings.TrimRight(own, "/") != strings.TrimRight(g.Registry, "/") {
		p.note = "It keeps its own token, since this device is not enrolled with its registry."
		return nil
	}
	p.removeEnv, p.note = []string{url, token}, "Its token was taken out, since the device has its own."
	p.setEnv = slices.DeleteFunc(p.setEnv, func(n *config.Node) bool { return slices.Contains(p.removeEnv, n.Key) })
	return nil
}

func (g Guard) checkCommand(e entry) error {
	inner, _ := e.argv.Unwrap(launch.AnyPath)
	program := e.argv[0]
	switch {
	case g.isStartedBy(inner):
		return errors.New("it starts the guard through another program")
	case program == "":
		return errors.New("its command is empty")
	case isCommandLine(program):
		return errors.New("its command is a whole line, which hosts split in different ways: put the arguments in args")
	}
	return e.checkOwnVariables()
}

// isCommandLine tells a program and its arguments from a path with spaces.
func isCommandLine(command string) bool {
	first, rest, spaced := strings.Cut(strings.ReplaceAll(command, "\t", " "), " ")
	return spaced && (!strings.ContainsAny(first, `/\`) || !strings.ContainsAny(rest, `/\`) || strings.Contains(command, " -") || strings.Contains(command, " /"))
}

func (e entry) checkOwnVariables() error {
	if names := e.envNames(func(name string) bool { return strings.HasPrefix(strings.ToUpper(name), "CARDED_") }); len(names) > 0 {
		return fmt.Errorf("it sets %s, which the guard would take for itself", card.Quote(names[0]))
	}
	return nil
}

// checkWords makes sure that a target reaches the guard in variables as it would have reached the server.
func (e entry) checkWords(t hosts.Target) error {
	variables := object("")
	for _, v := range t.Env("") {
		if strings.ContainsAny(v.Value, "\x00\uFFFD") {
			return errors.New("it has a character that a variable cannot hold")
		}
		variables.Children = append(variables.Children, text(v.Name, v.Value))
	}
	if _, _, err := hosts.ReadTarget(func(name string) string { return variables.Get(name).Text }); err != nil {
		return err
	}
	words := t.Command
	if url := t.Endpoint.URL; url != "" {
		if _, err := card.ParseAddress(url); err != nil && !hosts.HasVariable(url) && !strings.Contains(url, "{env:") {
			return errors.New("its URL cannot be read")
		}
		words = []string{url}
	}
	if e.readsOtherwiseInEnv != nil && e.readsOtherwiseInEnv(words, e.env) {
		return fmt.Errorf("%s would read a $ or ~ in it differently in env", e.Host.Name)
	}
	return nil
}

// planUndo returns the change that takes the guard away, from what the wrapped entry itself says.
func (e entry) planUndo() (rewrite, error) {
	target, _, err := hosts.ReadTarget(e.getenv)
	if err != nil {
		return rewrite{}, err
	}
	r := rewrite{pivot: "command", envKey: e.envKey, removeEnv: e.envNames(hosts.IsTargetVariable)}
	if target.Endpoint.URL != "" {
		return e.undoRemote(r, target), nil
	}
	if r.set = e.commandMembers(target.Command); len(r.set) == 1 {
		r.remove = []string{"args"}
	}
	return r, nil
}
