package packages

import (
	"cmp"
	"context"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// ProbeCandidates lists the candidates that nobody has run, less those that rest after a
// failure. Given a server's id, name or package URL, it lists that one's whatever was tried.
// Neither includes one that is rejected, revoked, or has an invalid provenance.
func (p *Packages) ProbeCandidates(ctx context.Context, actor access.Actor, org, named string) (list v1.ProbeCandidateList, err error) {
	if err := p.gate.EnterOrg(actor, access.Probe, org); err != nil {
		return list, err
	}
	var servers []*trust.Server
	now := p.view.Now()
	err = p.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if server.Owner == org && server.Release != nil && isAskedFor(server, named) && server.Signature.Status != card.Invalid &&
			awaitsRuling(server, server.Baseline(org)) && !isRevoked(s, server, now) {
			servers = append(servers, server)
		}
		return true
	})
	if err != nil {
		return list, err
	}
	if named != "" && len(servers) == 0 {
		return list, failure.New(failure.NotFound, "no server of that id, name or package has a candidate to probe: "+
			"a release that an index lists, and that is not approved, rejected, revoked or of invalid provenance")
	}
	last, err := p.store.Probes(ctx, paging.Map(servers, func(s *trust.Server) string { return s.ID })...)
	servers = slices.DeleteFunc(servers, func(s *trust.Server) bool {
		probe := last[s.ID]
		return named == "" && probe.IsOf(s) && (probe.RetryAt.IsZero() || now.Before(probe.RetryAt))
	})
	list.Candidates = paging.Map(servers, func(s *trust.Server) v1.ProbeCandidate {
		return v1.ProbeCandidate{ServerID: s.ID, Name: s.Name, Digest: s.Digest, ProbeTarget: targetOf(s.Summary)}
	})
	return list, err
}

func isAskedFor(server *trust.Server, named string) bool {
	if named == "" {
		return !server.ToolsKnown
	}
	asked, err := launch.ParsePackage(named)
	listed, _ := launch.ParsePackage(server.Release.Package) // one that does not parse is not asked for
	return named == server.ID || strings.EqualFold(named, server.Name) || err == nil && asked.ID == listed.ID && (asked.Version == "" || asked.SameVersion(listed))
}

// awaitsRuling reports whether the server lists a candidate that has not been turned down.
func awaitsRuling(server *trust.Server, baseline *trust.Baseline) bool {
	return server.HasCandidate(baseline) && server.Rejection(server.Owner) == nil
}

// targetOf says how to run a local server, which has at most one package URL and one command.
func targetOf(server card.Summary) (target v1.ProbeTarget) {
	for _, purl := range server.Packages {
		pkg, _ := launch.ParsePackage(purl) // only one that parses becomes a fact
		target.Package = purl
		target.Command, _ = launch.CommandFor(pkg) // the probe refuses an empty one
	}
	for _, line := range server.Commands {
		command, _ := launch.ParseCommand(line) // as above
		target.Command = command.WithBareNames(launch.IsAbsolute)
		target.Package = cmp.Or(launch.Read(target.Command).Package.String(), target.Package)
	}
	if server.Release != nil {
		target.Package, target.Content = server.Release.Package, server.Release.Content
	}
	for _, input := range server.Inputs {
		if name, isVariable := strings.CutPrefix(input, "env:"); isVariable {
			target.Variables = append(target.Variables, name)
		}
	}
	return target
}

// ProbeTarget returns the release that [Packages.Add] would list, with the digests that it
// would record or has recorded. It stores nothing.
func (p *Packages) ProbeTarget(ctx context.Context, actor access.Actor, org string, request v1.LocalServerRequest) (v1.ProbeTarget, error) {
	a, err := p.newAddition(ctx, actor, org, request)
	if err != nil {
		return v1.ProbeTarget{}, err
	}
	var server *trust.Server
	err = p.transact(ctx, a.q, func(tx *store.Tx) error {
		e, err := p.editListing(ctx, tx, org, a.written.Name)
		if err != nil {
			return err
		}
		server = e.server
		if release := a.release(); release.Pinned() {
			current, _ := packageOf(server.Summary)
			return a.listRelease(ctx, e, release, isSame(release, current))
		}
		e.list(a.written.Surface)
		return nil
	})
	if err != nil {
		return v1.ProbeTarget{}, err
	}
	if a.q != nil && server.Release == nil {
		return v1.ProbeTarget{}, failure.New(failure.Conflict, "the index gives no digest to check %s against%s", a.pkg, a.whyUnread())
	}
	now := p.view.Now()
	return targetOf(server.Summary), p.view.Read(now, func(s *view.State) error {
		if isRevoked(s, server, now) {
			return failure.New(failure.Conflict, "the release is blocked or revoked, so it is not run")
		}
		return nil
	})
}

// whyUnread returns the index's problem with the release, as the end of a sentence.
func (a addition) whyUnread() string {
	_, failed := a.q.listed(a.pkg.Version)
	if failed == nil {
		_, failed = a.q.release(a.release().Version)
	}
	if failed == nil {
		return ""
	}
	return ": " + failed.Problem.Message
}
