package trust

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// ExportedRelease is the packages and commands that were approved together.
type ExportedRelease struct {
	// Server has the facts that they go by. It is the current server for the
	// approval's own launches, and a copy for an earlier release.
	Server *Server
	// Package is the first that they run, and zero if they run none.
	Package launch.Package
	// Label is the release's version, and may be empty.
	Label      string
	ApprovedAt time.Time
	// Launches are those that may be used: none, once the release is retired or revoked.
	Launches []ExportedLaunch
}

// ExportedLaunch is a package or command that may be used, in the two forms that lists
// have. Neither holds a secret, or allows what carded would not.
type ExportedLaunch struct {
	// Key names it to a person.
	Key string
	// Commands need no value from a user. Where there are none, NoCommand says why.
	Commands  []launch.Command
	NoCommand error
	// NeedsMore means that a command alone does not start it as it was approved: it
	// also has the value of a variable, or another transport than stdio.
	NeedsMore bool
	// Manifests may ask a user for values. Where there are none, NoManifest says why.
	Manifests  []card.Manifest
	NoManifest error
}

// Why a launch is left out of a list.
var (
	errSecret      = errors.New("it seems to hold a secret: add it again, and the secret becomes a placeholder")
	errPlaceholder = errors.New("the host matches whole commands, and cannot express a placeholder: name its values with --value")
	errNoCommand   = errors.New("the host matches commands, not packages: approve the command that starts it")
	errNotPackage  = errors.New("the host lists packages, and no package says all of this command")
	errNoManifest  = errors.New("server.json cannot say all that was approved of the package")
	errTerms       = errors.New("server.json cannot hold a host to the approval's arguments and values")
)

func (e exporter) releases(baseline *Baseline) (all []ExportedRelease) {
	launches := approvedLaunches(e.server, baseline)
	for _, a := range launches {
		if len(all) == 0 || all[len(all)-1].Server != a.server {
			all = append(all, ExportedRelease{Server: a.server, Label: a.server.Version, ApprovedAt: a.baseline.At})
		}
		release := &all[len(all)-1]
		if release.Package.ID == "" && a.pkg.ID != "" {
			release.Package = a.pkg
			// What an admin adds has no label, or only the one that the program gives itself.
			if a.pkg.Pinned() && !a.baseline.isLiteral() && (release.Label == "" || e.server.Source == SourceAdmin) {
				release.Label = a.pkg.Version
			}
		}
		if e.isUsable(a) && !slices.ContainsFunc(launches, a.isLeftTo) {
			release.Launches = append(release.Launches, e.export(a))
		}
	}
	// Where versions have no order, the sort leaves the last approved first.
	slices.SortStableFunc(all, func(x, y ExportedRelease) int { return launch.Compare(y.Package, x.Package) })
	return all
}

// isLeftTo reports whether a is a package that only the other launch, a command, starts.
func (a *approvedLaunch) isLeftTo(other *approvedLaunch) bool {
	return a.rule == nil && a.Manifest == nil && other.server == a.server && !other.isPackage() && other.pkg == a.pkg
}

// isUsable reports whether the launch's own approval holds, and nothing else denies it.
func (e exporter) isUsable(a *approvedLaunch) bool {
	m := a.matchAsListed()
	m.objectIfRetired(e.now)
	if !e.accepts(e.catalog.judge(e.org, m, e.now), m) {
		return false
	}
	if a.Manifest != nil { // its arguments may name other packages
		command, _ := a.Manifest.Command()
		if q, err := AboutCommand(command); err != nil || e.catalog.revoked.ofQuestion(e.org, q) != nil {
			return false
		}
	}
	if a.isPackage() {
		return e.allows(Locator{Package: a.Key})
	}
	return a.rule != nil && slices.ContainsFunc(a.rule.Samples(), e.allowsCommand)
}

func (e exporter) allowsCommand(command launch.Command) bool {
	return e.allows(Locator{Command: command.String()})
}

func (e exporter) export(a *approvedLaunch) ExportedLaunch {
	exported := ExportedLaunch{Key: a.Key}
	var commands []launch.Command
	if a.rule != nil {
		if shown := a.rule.Launch().Command; launch.HasSecret(shown) {
			return ExportedLaunch{Key: launch.Redact(shown).String(), NoCommand: errSecret, NoManifest: errSecret}
		}
		commands = slices.DeleteFunc(a.rule.Commands(), func(c launch.Command) bool { return launch.HasSecret(c) || !e.allowsCommand(c) })
	}
	switch {
	case a.rule == nil:
		exported.NoCommand = errNoCommand
	case len(commands) == 0:
		exported.NoCommand = errPlaceholder
	default:
		exported.Commands, exported.NeedsMore = commands, a.Manifest != nil && needsMore(a.Manifest)
	}
	exported.Manifests, exported.NoManifest = e.manifests(a, commands)
	return exported
}

func needsMore(m *card.Manifest) bool {
	return m.Transport.Type != card.TransportStdio ||
		slices.ContainsFunc(m.EnvironmentVariables, func(variable card.Input) bool { return variable.Value+variable.Default != "" })
}

// manifests returns the launch's own manifest if the terms allow all that it does, and
// otherwise one for each command that they allow.
func (e exporter) manifests(a *approvedLaunch, commands []launch.Command) (all []card.Manifest, err error) {
	switch {
	case a.Manifest == nil && a.isPackage():
		return nil, errNoManifest
	case a.Manifest == nil:
		return nil, errNotPackage
	}
	for _, variable := range a.Manifest.EnvironmentVariables {
		if launch.ChangesCode(variable.Name) && !a.baseline.namesVariable(variable.Name) {
			return nil, fmt.Errorf("it sets %s, which changes what code runs, and the approval does not name that", card.Quote(variable.Name))
		}
	}
	// A placeholder's own name fits it only if the terms leave its value free.
	asShown := len(a.baseline.Args) == 0 || slices.Contains(a.baseline.Args, AnyValue)
	// A manifest holds a host to its own choices.
	onlyChoices := len(a.Choices) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(a.baseline.Values)), a.baseline.Narrows) &&
		a.rule != nil && slices.ContainsFunc(a.rule.Samples(), e.allowsCommand)
	if asShown && (a.rule == nil || onlyChoices || e.allowsCommand(a.rule.Launch().Command)) {
		return []card.Manifest{*a.Manifest}, nil
	}
	if a.rule == nil {
		return nil, errTerms
	}
	var open []launch.Command
	for _, sample := range a.rule.Samples() {
		masked := a.rule.Mask(new(launch.Read(sample)))
		if e.allowsCommand(masked) && !slices.ContainsFunc(commands, func(c launch.Command) bool { return slices.Equal(c, masked) }) {
			open = append(open, masked)
		}
	}
	for _, command := range slices.Concat(open, commands) {
		if m, ok := a.Manifest.WithCommand(command); ok {
			all = append(all, m)
		}
	}
	if len(all) == 0 {
		return nil, errTerms
	}
	return all, nil
}
