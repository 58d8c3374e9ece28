// Package audit finds the servers that MCP hosts are configured with, and says of
// each whether an organisation allows it.
//
// It runs no command. It decides on this machine, from the registry's signed
// lists, so that no URL or argument has to leave it. What it returns names a
// server only as [trust.Question.Wanted] does.
package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

// Unknown is the decision where it cannot be told what a host would connect to.
const Unknown trust.Verdict = "unknown"

// The codes of the reasons for [Unknown].
const (
	ReasonUnreadable = "unreadable"
	ReasonUnresolved = "unresolved_variable"
)

// Finding is the decision on a configured server. It holds no secret.
type Finding struct {
	Entry
	// Target is the address, package or program, less whatever could be a credential.
	Target   string        `json:"target,omitempty"`
	Decision trust.Verdict `json:"decision"`
	// WouldBe is set when the decision is Allow only because the policy monitors.
	WouldBe  trust.Verdict  `json:"would_be,omitempty"`
	Reasons  []trust.Reason `json:"reasons"`
	ServerID string         `json:"server_id,omitempty"`
	// Guarded means that the host reaches it through `carded guard`.
	Guarded bool `json:"guarded,omitzero"`
	// Submitted means that it was put in the review queue.
	Submitted bool `json:"submitted,omitzero"`
}

// Summary is the decision with what qualifies it, such as "deny (disabled)".
func (f Finding) Summary() string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(f.WouldBe != "", "would be "+string(f.WouldBe))
	note(f.Disabled, "disabled")
	note(f.Guarded, "guarded")
	note(f.Submitted, "submitted")
	if len(notes) == 0 {
		return string(f.Decision)
	}
	return string(f.Decision) + " (" + strings.Join(notes, ", ") + ")"
}

// Report is the findings on some files, in their order.
type Report struct {
	Servers []Finding `json:"servers"`
}

// Allowed reports whether every server is allowed, the disabled ones too.
func (r Report) Allowed() bool {
	return !slices.ContainsFunc(r.Servers, func(f Finding) bool { return f.Decision != trust.Allow })
}

// Options are the choices of an audit.
type Options struct {
	// Submit puts the enabled servers that the registry does not know in the
	// organisation's review queue. Without it an audit leaves no trace there.
	Submit bool
}

// Run decides on each server. With none it does not reach the registry.
func Run(ctx context.Context, config host.Config, servers []Entry, options Options) (Report, error) {
	if len(servers) == 0 {
		return Report{}, nil
	}
	mirror, err := host.OpenMirror(ctx, config)
	if err != nil {
		return Report{}, err
	}
	defer mirror.Close()
	remote, err := newRemote(ctx, config, mirror.Client())
	if err != nil {
		return Report{}, err
	}
	a := auditor{mirror, remote, options}
	report := Report{Servers: make([]Finding, len(servers))}
	for i, server := range servers {
		if report.Servers[i], err = a.judge(ctx, server); err != nil {
			return Report{}, err
		}
	}
	return report, nil
}

type auditor struct {
	mirror *host.Mirror
	remote *remote
	Options
}

// judge returns the strictest finding among a server's targets.
func (a auditor) judge(ctx context.Context, server Entry) (Finding, error) {
	targets := server.targets
	if len(targets) == 0 {
		targets = []target{unclear("It was not read from a file.")}
	}
	server.targets = nil
	var strictest Finding
	for i, t := range targets {
		d, err := a.decide(ctx, t)
		f := Finding{
			Entry: server, Target: t.safe.String(), Guarded: t.guarded,
			Decision: d.Verdict, WouldBe: d.WouldBe, Reasons: withoutSecrets(d.Reasons), ServerID: d.ServerID,
		}
		if err == nil && a.Submit && !server.Disabled && d.Has(trust.ReasonUnknown) {
			f.Submitted, err = a.remote.submit(ctx, t.safe)
		}
		if err != nil {
			return Finding{}, err
		}
		if i == 0 || f.strictness() > strictest.strictness() {
			strictest = f
		}
	}
	return strictest, nil
}

func (f Finding) strictness() int {
	order := []trust.Verdict{trust.Allow, trust.Review, Unknown, trust.Deny}
	return slices.Index(order, f.Decision)*len(order) + slices.Index(order, f.WouldBe) + 1
}

func (a auditor) decide(ctx context.Context, t target) (trust.Decision, error) {
	// A revocation of any spelling counts, and otherwise the first that is known.
	var decision trust.Decision
	for i, locator := range t.locators {
		d := a.mirror.Decide(locator)
		if d.Has(trust.ReasonRevoked) {
			return d, nil
		}
		if i == 0 || decision.Has(trust.ReasonUnknown) {
			decision = d
		}
	}
	switch {
	case t.doubt.Code != "":
		return trust.Decision{Verdict: Unknown, Reasons: []trust.Reason{t.doubt}}, nil
	case decision.Has(host.ReasonBadQuestion):
		decision.Verdict = Unknown
	case !decision.Has(trust.ReasonUnknown):
	case t.url != "":
		address, _ := card.ParseAddress(t.url) // the mirror could read it
		return a.remote.refine(ctx, address, decision)
	case t.safe.Package != "" && a.mirror.Decide(t.safe).Enforced() == trust.Allow:
		decision.Reasons = slices.Concat(decision.Reasons, []trust.Reason{onlyPackage})
	}
	return decision, nil
}

var onlyPackage = trust.Reason{Code: "command_not_approved", Message: "Its package is approved, but not this command, and a command is approved word for word."}

// withoutSecrets rewords the one reason that quotes the question. It names a query
// parameter, and a bare token in a query is all name.
func withoutSecrets(reasons []trust.Reason) []trust.Reason {
	reasons = slices.Clone(reasons)
	for i, reason := range reasons {
		if reason.Code == trust.ReasonValueNotApproved {
			reasons[i].Message = "The approval does not allow a value in its URL."
		}
	}
	return reasons
}
