package packages

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// retryAfter is how long a candidate rests after each failed probe. After more it waits for a person.
var retryAfter = []time.Duration{time.Hour, 6 * time.Hour}

// maxFailureBytes is how much of a failure's cause is kept.
const maxFailureBytes = 1000

// ReportProbe records a probe of a candidate, if that is still what was probed, and adds
// what it saw. What an earlier probe saw stays, so no report can hide growth. A part of
// what a server offers is recorded as a failure.
func (p *Packages) ReportProbe(ctx context.Context, actor access.Actor, org string, report v1.ProbeReport) (probe trust.Probe, err error) {
	if err := p.gate.EnterOrg(actor, access.Probe, org); err != nil {
		return probe, err
	}
	if (report.Failure == "") == (len(report.Observation) == 0) {
		return probe, failure.New(failure.Invalid, "give either an observation or a failure")
	}
	if err := failure.CheckText("server_id", report.ServerID, true); err != nil {
		return probe, err
	}
	var seen card.Listing
	document := card.Document{URL: fmt.Sprintf("probe#%x", sha256.Sum256(report.Observation)), Body: report.Observation}
	if report.Failure == "" {
		if seen, err = readObservation(document.URL, report.Observation); err != nil {
			return probe, err
		}
		report.Failure = whyPartial(seen.Facts)
	}
	err = p.view.Write(ctx, func(tx *store.Tx) error {
		e, err := p.editCandidate(ctx, tx, org, report)
		if err != nil {
			return err
		}
		if report.Failure == "" {
			surface := e.surface
			surface.Facts = card.Union(surface.Facts, seen.Facts)
			surface.Documents = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(surface.Documents), document.URL))))
			e.list(surface, document)
		}
		if probe, err = p.recordProbe(ctx, e, actor, report); err != nil || report.Failure != "" {
			return err
		}
		return e.finish(ctx)
	})
	return probe, err
}

// editCandidate locks the server of a report.
func (p *Packages) editCandidate(ctx context.Context, tx *store.Tx, org string, report v1.ProbeReport) (*edit, error) {
	locked, err := tx.LockServers(ctx, report.ServerID)
	if err != nil {
		return nil, err
	}
	if len(locked) == 0 || locked[0].Owner != org {
		return nil, failure.NoSuch("server")
	}
	e, err := p.edit(ctx, tx, locked[0])
	if err != nil {
		return nil, err
	}
	baseline, err := e.baseline(ctx)
	switch {
	case err != nil:
		return nil, err
	case e.server.Digest != report.Digest:
		return nil, failure.New(failure.Conflict, "the server has changed since it was probed")
	case !awaitsRuling(e.server, baseline):
		return nil, failure.New(failure.Conflict, "the server has no candidate that waits for a ruling")
	}
	return e, nil
}

// recordProbe stores a report on the edit's server, which already lists what the probe saw.
// It refuses an observation of other bytes than the server's release has.
func (p *Packages) recordProbe(ctx context.Context, e *edit, actor access.Actor, report v1.ProbeReport) (trust.Probe, error) {
	target := targetOf(e.server.Summary)
	probe := trust.Probe{ServerID: e.server.ID, Package: target.Package, Digest: e.server.Digest, At: p.view.Now(), By: actor.Name, ProbeRun: report.ProbeRun}
	if err := failure.CheckText("dummies", strings.Join(report.Dummies, ""), false); err != nil {
		return probe, err
	}
	isOther := func(digest string) bool {
		return !slices.ContainsFunc(target.Content, func(f card.File) bool { return f.Digest == digest })
	}
	act := trail.Act{Org: e.server.Owner, Action: "server.probed", Subject: e.server.ID}
	switch {
	case slices.ContainsFunc(report.Checked, isOther), report.Failure == "" && len(report.Checked) == 0 && len(target.Content) > 0:
		return probe, failure.New(failure.Conflict, "the probe did not check the digest that the registry has for %s", target.Package)
	case report.Failure == "" && report.Isolation == "":
		return probe, failure.New(failure.Invalid, "an observation needs its isolation")
	case report.Failure == "":
		probe.Tools = e.surface.Facts.Of(card.KindTool).Keys()
	default:
		last, err := e.tx.Probes(ctx, e.server.ID)
		if err != nil {
			return probe, err
		}
		if before := last[e.server.ID]; before.IsOf(e.server) {
			probe.Failures = before.Failures
		}
		if probe.Failures < len(retryAfter) && !e.server.ToolsKnown {
			probe.RetryAt = probe.At.Add(retryAfter[probe.Failures])
		}
		probe.Failures++
		probe.Failure = card.Printable(strings.ToValidUTF8(report.Failure[:min(len(report.Failure), maxFailureBytes)], ""))
		act.Action = "server.probe_failed"
	}
	e.tx.PutProbe(probe)
	return probe, trail.Record(e.tx, probe.At, actor, act, probe)
}

// whyPartial is empty if the facts are all that a server offers.
func whyPartial(facts card.Facts) string {
	if unreadable := facts.Of(card.KindUnreadable).Keys(); len(unreadable) > 0 {
		return "the server's answer to " + strings.Join(unreadable, ", ") + " cannot be read whole"
	}
	if len(facts.Of(card.KindToolList)) == 0 {
		return "the server did not show its tools to their end"
	}
	return ""
}

func readObservation(url string, observation []byte) (card.Listing, error) {
	seen, err := card.ReadObservation(url, observation, card.Reported)
	if err != nil || len(seen.Endpoints()) > 0 {
		return seen, failure.New(failure.Invalid, "the observation is not one of a server on stdio")
	}
	return seen, nil
}
