package trust

import (
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// packageRevocation denies a package: one version, or with none, all.
type packageRevocation struct {
	*Revocation
	pkg launch.Package
	// owner is as in [RevokedLaunch].
	owner string
}

// commandRevocation denies a revoked server's command, however it is spelt.
type commandRevocation struct {
	*Revocation
	rule  *launch.Rule
	owner string
}

func (r *Revocation) holdsWithin(owner, org string) bool {
	return r.HoldsFor(org) && (owner == "" || owner == org)
}

func (idx *revocations) indexLaunches(r *Revocation, present bool) {
	for _, revoked := range r.Launches {
		if pkg, err := launch.ParsePackage(revoked.Package); err == nil {
			if !pkg.Pinned() {
				pkg.Version = ""
			}
			idx.packages.set(pkg.Name(), packageRevocation{r, pkg, revoked.Owner}, present)
		} else if command, err := launch.ParseCommand(revoked.Command); err == nil {
			idx.indexCommand(r, command, revoked.Owner, present)
		}
	}
}

// revokedRule matches a revoked command, with or without its programs' paths.
func revokedRule(command launch.Command) *launch.Rule {
	rule, err := launch.NewRule(command.WithBareNames(launch.AnyPath), launch.Terms{})
	if err != nil {
		return launch.LiteralRule(command)
	}
	return rule
}

func (idx *revocations) indexCommand(r *Revocation, command launch.Command, owner string, present bool) {
	rule := revokedRule(command)
	if idx.commands == nil {
		idx.commands = map[string][]commandRevocation{}
	}
	source := sourceOf(rule.Launch())
	if present {
		idx.commands[source] = append(slices.Clip(idx.commands[source]), commandRevocation{r, rule, owner})
	} else {
		idx.commands[source] = slices.DeleteFunc(slices.Clone(idx.commands[source]), func(c commandRevocation) bool { return c.Revocation == r })
	}
}

// mayBe reports whether a package as it was asked for could be a revoked one. One that
// is not pinned may well resolve to the revoked version.
func mayBe(asked, revoked launch.Package) bool {
	return !revoked.Pinned() || !asked.Pinned() || asked.SameVersion(revoked)
}

func (idx *revocations) ofPackages(org string, packages []launch.Package) *Revocation {
	for _, pkg := range packages {
		for _, r := range idx.packages[pkg.Name()] {
			if r.holdsWithin(r.owner, org) && mayBe(pkg, r.pkg) {
				return r.Revocation
			}
		}
	}
	return nil
}

// ofCommand finds a revocation of an address that the command bridges to, or of a
// server that has this launch.
func (idx *revocations) ofCommand(org string, asked *launch.Launch) *Revocation {
	for _, url := range asked.URLs {
		if address, err := card.ParseAddress(url); err == nil {
			if r := idx.ofAddress(org, address); r != nil {
				return r
			}
		}
	}
	// A value or a variable that no approval would allow makes it no other launch.
	return idx.ofLaunch(org, asked, launch.MismatchValue, launch.MismatchEnv)
}

// ofRelative finds a revoked server whose launch differs from the command only in its
// options or arguments. That denies unless the command has an approval of its own.
func (idx *revocations) ofRelative(org string, asked *launch.Launch) *Revocation {
	return idx.ofLaunch(org, asked, launch.MismatchOption, launch.MismatchArgs)
}

func (idx *revocations) ofLaunch(org string, asked *launch.Launch, ignored ...launch.MismatchKind) *Revocation {
	if len(idx.commands) == 0 {
		return nil
	}
	if asked.Kind == launch.KindOpaque {
		asked = new(launch.Read(asked.Command.WithBareNames(launch.AnyPath)))
	}
	for _, r := range idx.commands[sourceOf(asked)] {
		difference := r.rule.Match(asked).What
		isSame := difference == launch.MismatchNone || slices.Contains(ignored, difference)
		if isSame && r.holdsWithin(r.owner, org) && mayBe(asked.Package, r.rule.Launch().Package) {
			return r.Revocation
		}
	}
	return nil
}

// ofListed finds a revocation of a release that a launch's server lists. It spares a
// launch that is itself another release of that package.
func (idx *revocations) ofListed(org string, m match) *Revocation {
	if m.launch == "" || len(idx.packages) == 0 {
		return nil
	}
	var own launch.Package
	var listed []launch.Package
	if m.approved != nil {
		own, listed = m.approved.pkg, m.approved.listed
	} else {
		own, _ = PackageOf(card.Launch{Key: m.launch})
		listed = m.server.listedPackages()
	}
	for _, pkg := range listed {
		for _, r := range idx.packages[pkg.Name()] {
			named := r.pkg.Version == "" || pkg.Pinned() && pkg.SameVersion(r.pkg)
			if r.Package != "" && r.HoldsFor(org) && named && (own.Name() != pkg.Name() || !own.Pinned()) {
				return r.Revocation
			}
		}
	}
	return nil
}
