package audit

import (
	"os"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust/hosts"
)

// guard is how an entry starts `carded guard`.
type guard struct {
	// settings hold the values of its flags and variables, by the flag's name.
	settings map[string][]string
	// wrapped means that another program runs before it, with all of the entry's variables.
	wrapped bool
	// byName means that the entry gives no path, so that its PATH could choose the program.
	byName bool
}

// guardVariables are those that decide whom the guard asks and whether it enforces, with their flags.
var guardVariables = map[string]string{"CARDED_URL": "--url", "CARDED_ORG": "--org", "CARDED_GUARD_MONITOR": "--monitor"}

// resolve returns what an entry leads to on a machine: its targets, or those behind their guards.
func (e Entry) resolve(machine local.Machine) (targets []target) {
	for _, t := range e.targets {
		t.env = e.env.keys
		if behind := t.behindGuard(machine, e.env.variables); len(behind) > 0 {
			targets = append(targets, behind...)
			continue
		}
		if len(t.readings) > 0 {
			t.env = slices.Concat(t.env, codeNames(e.env.variables))
		}
		targets = append(targets, t)
	}
	return targets
}

// behindGuard returns what the arguments of `carded guard` lead to, or nil for another
// command. After a flag that it does not know, it takes whatever could be the server for
// one, so that a flag's value never stands in for the real thing.
func (t target) behindGuard(machine local.Machine, variables []string) (targets []target) {
	if len(t.readings) == 0 || t.doubt.Code != "" {
		return nil
	}
	written := t.readings[len(t.readings)-1]
	argv, assignments := written.Unwrap(machine.IsBare)
	if len(argv) < 2 || argv[1] != "guard" || !isCarded(machine, argv[0]) {
		return nil
	}
	// A value that a host puts into a script may be any script.
	if slices.ContainsFunc(written, func(word string) bool {
		return hosts.HasVariable(word) && !slices.Contains(argv, word) && !slices.Contains(assignments, word)
	}) {
		return nil
	}
	variables = slices.Concat(variables, assignments)
	g := newGuard(variables)
	if len(g.settings["--monitor"]) == 0 { // a host passes the user's own variables on
		g.settings["--monitor"] = newGuard(machine.Environ).settings["--monitor"]
	}
	g.wrapped, g.byName = !slices.Equal(argv, written), !launch.IsAbsolute(argv[0])
	args := argv[2:]
	if dashes := slices.Index(args, "--"); dashes >= 0 && dashes+1 < len(args) {
		args, targets = args[:dashes], []target{{readings: []launch.Command{args[dashes+1:]}}}
	}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if !joined && hosts.GuardFlagTakesValue(name) && i+1 < len(args) {
			i++
			value = args[i]
		}
		if name == "--monitor" && !joined {
			value = "true"
		}
		if strings.HasPrefix(name, "-") {
			g.settings[name] = append(g.settings[name], value)
		} else if strings.Contains(args[i], "://") || hosts.HasVariable(args[i]) {
			targets = append(targets, target{url: args[i]})
		}
	}
	if named, _, err := hosts.ReadGuardArgs(argv[2:]); err == nil && named.Endpoint.URL == "" && len(named.Command) == 0 {
		targets = wrappedTarget(variables)
	}
	for i := range targets {
		targets[i].guard, targets[i].env = g, slices.Concat(t.env, codeNames(variables))
	}
	return targets
}

// wrappedTarget returns what a guard with no server in its arguments finds in its variables.
func wrappedTarget(variables []string) []target {
	values := map[string]string{}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if hosts.IsTargetVariable(name) && name != strings.ToUpper(name) {
			return []target{unclear("It names its server in a variable with small letters, which only Windows would read.")}
		}
		if earlier, set := values[name]; set && earlier != value && hosts.IsTargetVariable(name) {
			return []target{unclear("It sets a variable of its guard's twice.")}
		}
		values[name] = value
	}
	complete := true
	wrapped, found, err := hosts.ReadTarget(func(name string) string {
		value, set := values[name]
		complete = complete && set
		return value
	})
	switch {
	case !found:
		return nil
	case err != nil || !complete:
		return []target{unclear("Its variables do not name a whole server for the guard.")}
	case wrapped.Endpoint.URL != "":
		return []target{{url: wrapped.Endpoint.URL}}
	}
	return []target{{readings: []launch.Command{wrapped.Command}}}
}

// isCarded takes a path for carded only if it leads to this program, to the one on the PATH,
// or to the one that the machine's settings name.
func isCarded(machine local.Machine, program string) bool {
	self, _ := os.Executable() // no file is the same as ""
	if launch.IsAbsolute(program) && (program == machine.Program || local.SameFile(program, self)) {
		return true
	}
	return launch.ProgramName(program) == "carded" && (!strings.ContainsAny(program, `/\`) || machine.IsBare(program))
}

func newGuard(variables []string) *guard {
	g := &guard{settings: map[string][]string{}}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		// An entry that passes on the user's own registry sets none. Whether the user monitors cannot be told.
		passesOn := slices.Contains([]string{"$" + name, "${" + name + "}", "${env:" + name + "}"}, value)
		if flag := guardVariables[strings.ToUpper(name)]; flag == "--monitor" || flag != "" && !passesOn {
			g.settings[flag] = append(g.settings[flag], value)
		}
	}
	return g
}

// follows reports whether the entry leaves the guard with this registry and organisation.
func (g *guard) follows(url, org string) bool {
	otherURL := func(value string) bool { return strings.TrimRight(value, "/") != strings.TrimRight(url, "/") }
	otherOrg := func(value string) bool { return value != "" && value != org }
	return !slices.ContainsFunc(g.settings["--url"], otherURL) && !slices.ContainsFunc(g.settings["--org"], otherOrg)
}

func (g *guard) monitors() bool {
	return slices.ContainsFunc(g.settings["--monitor"], func(value string) bool {
		return !slices.Contains([]string{"false", "0", "no"}, strings.ToLower(value))
	})
}

// stops reports whether a variable that the guard would drop or replace has had no effect before that.
func (g *guard) stops(name string, settings local.Settings) bool {
	actsOnGuard := func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) }
	findsGuard := g.byName && strings.HasPrefix(strings.ToUpper(name), "PATH")
	return !g.wrapped && !findsGuard && (settings.Shields(name) || !slices.ContainsFunc(guardStartPrefixes, actsOnGuard))
}

// guardStartPrefixes start the names of the variables that load code into the guard
// itself, or choose whom it takes for the registry.
var guardStartPrefixes = []string{"LD_", "DYLD_", "GCONV_PATH", "SSL_CERT_"}
