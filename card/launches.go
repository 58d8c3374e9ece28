package card

import (
	"reflect"
	"slices"

	"github.com/carded-mcp/carded/launch"
)

// Launch is one of a server's packages or commands, with what an approval keeps of it.
// A package that is listed with several sets of settings gives one for each.
type Launch struct {
	// Key is that of the fact: a package URL or a command line.
	Key string `json:"key"`
	// Command starts it, and may hold placeholders. A package has none if the server
	// lists a command for it, or if no command can say all that its card does.
	Command string `json:"command,omitempty"`
	// Args is the pattern for the arguments of Command, if some may be left out.
	Args string `json:"args,omitempty"`
	// Choices are the only values that the card offers for a placeholder in the arguments.
	Choices map[string][]string `json:"choices,omitempty"`
	// Hashed means that a hash of its file pins a package, whatever its version says.
	Hashed bool `json:"hashed,omitzero"`
	// Manifest is nil unless server.json can say all of the launch, without a secret.
	Manifest *Manifest `json:"manifest,omitempty"`
}

// maxEnvironment bounds what each launch repeats of its server.
const maxEnvironment = 100

// Launches returns the surface's packages and commands. Facts do not say which of them
// a variable is for, so each has all of the server's.
func (s Surface) Launches() (all []Launch) {
	variables, agreed := s.inputs("env")
	if len(variables) > maxEnvironment {
		variables, agreed = nil, false
	}
	started := map[string]bool{}
	for _, line := range s.Facts.Of(KindCommand).Keys() {
		listed := Launch{Key: line, Command: line}
		command, _ := launch.ParseCommand(line) // one that does not parse runs no package
		for _, pkg := range launch.Read(command).Packages {
			started[pkg.Name()] = true
		}
		if m, ok := (Manifest{EnvironmentVariables: variables, Transport: PackageTransport{Type: TransportStdio}}).WithCommand(command); ok {
			listed.Manifest = &m
		}
		all = append(all, listed)
	}
	for forms := range s.Facts.Of(KindPackage).subjects() {
		all = append(all, packageLaunches(forms, variables, started)...)
	}
	if !agreed {
		for i := range all {
			all[i].Manifest = nil
		}
	}
	return all
}

// packageLaunches returns a launch for each way in which the forms of a package run it.
func packageLaunches(forms Facts, variables []Input, started map[string]bool) (all []Launch) {
	pkg, _ := launch.ParsePackage(forms[0].Key) // only one that parses becomes a fact
	// A mere mention must not allow the package without the settings that it has elsewhere.
	if slices.ContainsFunc(forms, Fact.hasSettings) {
		forms = slices.DeleteFunc(slices.Clone(forms), func(form Fact) bool { return !form.hasSettings() })
	}
	for _, form := range forms[:min(len(forms), maxForms)] {
		listed := Launch{Key: form.Key, Hashed: !slices.ContainsFunc(forms, func(f Fact) bool { return !isHashed(f.parsed()) })}
		m, ok := manifestOf(pkg, form)
		m.EnvironmentVariables = variables
		switch {
		case started[pkg.Name()] && (!ok || m.isPlain()): // the command says how it is run
		case ok:
			listed.describe(m)
		case !form.hasSettings(): // server.json cannot name it, but a launcher may
			if command, ok := launch.CommandFor(pkg); ok {
				listed.Command = command.String()
			}
		}
		if !slices.ContainsFunc(all, func(other Launch) bool { return reflect.DeepEqual(other, listed) }) {
			all = append(all, listed)
		}
	}
	return all
}

// describe gives a package's launch its manifest, and the command that follows from that.
func (l *Launch) describe(m Manifest) {
	if !m.mayBeServed() {
		return
	}
	l.Manifest = &m
	command, exact := m.Command()
	var terms launch.Terms
	if pattern := m.pattern(); pattern != "" {
		terms.Args = []string{pattern}
	}
	// A command that gives no rule would keep the whole server from being approved.
	if _, err := launch.NewRule(command, terms); exact && err == nil && len(command.String()) <= launch.MaxCommandBytes {
		l.Command, l.Args, l.Choices = command.String(), m.pattern(), m.choices()
	}
}
