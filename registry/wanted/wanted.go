// Package wanted turns what hosts ask for into the review that would allow them.
package wanted

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/packages"
	"github.com/carded-mcp/carded/registry/review"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// Lister lists the packages that hosts want.
type Lister struct {
	view     *view.View
	gate     *access.Gate
	packages *packages.Packages
	reviews  *review.Reviewer
}

// New returns a lister that adds servers through packages.
func New(v *view.View, gate *access.Gate, packages *packages.Packages, reviews *review.Reviewer) *Lister {
	return &Lister{v, gate, packages, reviews}
}

// List makes a wanted launch the current version of a local server: of the one that runs
// the same package in the same way, or else of a new one. It returns the review of an
// approval whose terms allow the launch's arguments beside those allowed already. It
// approves nothing.
func (l *Lister) List(ctx context.Context, actor access.Actor, org string, request v1.WantedRequest) (v1.Review, error) {
	if err := l.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.Review{}, err
	}
	asked, err := read(request.Launch)
	if err != nil {
		return v1.Review{}, err
	}
	local, err := l.localServers(ctx, org)
	if err != nil {
		return v1.Review{}, err
	}
	server := runnerOf(local, org, asked)
	release, err := releaseFor(asked, request.Version, server, org)
	if err != nil {
		return v1.Review{}, err
	}
	from := startingPoint(server, org, asked, release, l.view.Now())
	addition := v1.LocalServerRequest{Command: onRelease(from.shown, release)}
	if from.byPackage || strings.HasPrefix(request.Launch, "pkg:") { // such a host asks by package, and runs it its own way
		addition.Package = release.String()
	}
	if server != nil {
		addition.Name = server.Name
	} else if addition.Name, err = freeName(local, request.Name, asked); err != nil {
		return v1.Review{}, err
	}
	if server != nil && lists(server, addition) { // adding it again would lose what a probe saw
		return l.reviewFor(ctx, actor, org, server.ID, from, asked)
	}
	added, err := l.packages.Add(ctx, actor, org, addition)
	if err != nil {
		return v1.Review{}, err
	}
	return l.reviewFor(ctx, actor, org, added.ID, from, asked)
}

// lists reports whether a server starts as the addition would have it, and in no other way.
func lists(server *trust.Server, addition v1.LocalServerRequest) bool {
	wanted := launch.Read(addition.Command)
	isOther := func(l card.Launch) bool {
		own, err := read(l.Key)
		switch {
		case err != nil || own.Package != wanted.Package:
			return true
		case l.Command == "" && len(server.Commands) > 0: // the command says how the package is run
			return false
		}
		return !isLike(own, &wanted) || !slices.Equal(own.Args, wanted.Args)
	}
	return !slices.ContainsFunc(server.Launches(), isOther) && (addition.Package == "" || slices.Contains(server.Packages, addition.Package))
}

// read takes a command, or a package URL for the usual command of that package.
func read(text string) (*launch.Launch, error) {
	command, err := launch.ParseCommand(text)
	if pkg, notPackage := launch.ParsePackage(text); notPackage == nil {
		command, _ = launch.CommandFor(pkg)
	}
	if err != nil {
		return nil, failure.BadInput(err)
	}
	asked := launch.Read(launch.Redact(command))
	if asked.Kind != launch.KindPackage {
		return nil, failure.New(failure.Invalid, "the queue does not hold enough to list that: add its URL, its package or its whole command")
	}
	return &asked, nil
}

func (l *Lister) localServers(ctx context.Context, org string) (all []*trust.Server, err error) {
	err = l.view.Scan(ctx, l.view.Now(), 0, func(_ *view.State, server *trust.Server) bool {
		if server.Source == trust.SourceAdmin && server.Owner == org {
			all = append(all, server)
		}
		return true
	})
	return all, err
}

// releaseFor returns the release to approve: the one that hosts name, or else the admin,
// or else the newest approved one that fits.
func releaseFor(asked *launch.Launch, version string, server *trust.Server, org string) (launch.Package, error) {
	named := launch.Package{ID: asked.Package.ID, Version: strings.TrimSpace(version)}
	switch {
	case named.Version != "" && !named.Pinned():
		return named, failure.New(failure.Invalid, "%s is not one exact version, digest or commit", card.Quote(version))
	case named.Version != "" && !asked.Package.Fits(named):
		return named, failure.New(failure.Invalid, "hosts ask for %s, which %s does not fit", card.Quote(asked.Package.Version), card.Quote(version))
	case named.Version != "":
		return named, nil
	case asked.Package.Pinned() || !asked.Package.HasReleases():
		return asked.Package, nil
	}
	if server != nil && server.Baseline(org) != nil {
		for _, release := range server.Baseline(org).Releases() {
			if release.RetiresAt.IsZero() && release.ID == named.ID && asked.Package.Fits(release.Package) {
				return release.Package, nil
			}
		}
	}
	return named, failure.New(failure.Invalid, "hosts name no exact release of it: give the version to approve, which the guard then pins")
}

func onRelease(l *launch.Launch, release launch.Package) launch.Command {
	if l.Package == release {
		return l.Command
	}
	return l.Pin(release)
}

// freeName names a new server after its package. It never takes the name of another,
// which would make this that one's next version.
func freeName(servers []*trust.Server, chosen string, asked *launch.Launch) (string, error) {
	taken := func(name string) bool {
		return slices.ContainsFunc(servers, func(s *trust.Server) bool { return s.Name == name })
	}
	chosen = strings.TrimSpace(chosen)
	if taken(chosen) {
		return "", failure.New(failure.Conflict, "the server %s runs something else: choose another name", card.Quote(chosen))
	}
	_, stem, _ := strings.Cut(asked.Package.Name(), "/")
	stem, _ = url.PathUnescape(stem) // a package URL is well escaped
	name := cmp.Or(chosen, stem)
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	return name, nil
}

// reviewFor adds the asked arguments to those of the starting point, unless they allow them.
func (l *Lister) reviewFor(ctx context.Context, actor access.Actor, org, serverID string, from start, asked *launch.Launch) (v1.Review, error) {
	usual, err := l.reviews.Review(ctx, actor, org, serverID)
	if err != nil {
		return usual, err
	}
	request := usual.Approval()
	request.Args, request.Env, request.Values = from.terms.Args, from.terms.Env, from.terms.Values
	rule, err := launch.NewRule(from.shown.Command, launch.Terms{Args: request.Args})
	if err != nil {
		return usual, failure.BadInput(err)
	}
	if rule.Match(asked).What == launch.MismatchArgs {
		if len(request.Args) == 0 {
			request.Args = []string{launch.PatternOf(from.shown.Args)}
		}
		request.Args = append(slices.Clip(request.Args), launch.PatternOf(asked.Args))
	}
	return l.reviews.Preview(ctx, actor, org, request)
}
