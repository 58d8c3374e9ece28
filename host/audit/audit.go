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

// Outcome is what an audit says of an entry: the verdict on its server, or [Unknown].
type Outcome string

// The outcomes.
const (
	Allow  = Outcome(trust.Allow)
	Review = Outcome(trust.Review)
	Deny   = Outcome(trust.Deny)
	// Unknown means that it cannot be told what the host would connect to.
	Unknown Outcome = "unknown"
)

// The codes of the reasons for [Unknown].
const (
	ReasonUnreadable = "unreadable"
	ReasonUnresolved = "unresolved_variable"
)

// Finding is the outcome for a configured server, with its reasons. It holds no secret.
type Finding struct {
	Entry
	// Target is the address, package or program, less whatever could be a credential.
	Target  string  `json:"target,omitempty"`
	Outcome Outcome `json:"decision"`
	// WouldBe is set when the outcome is Allow only because the policy monitors.
	WouldBe  Outcome        `json:"would_be,omitempty"`
	Reasons  []trust.Reason `json:"reasons"`
	ServerID string         `json:"server_id,omitempty"`
	// Guarded means that the host reaches it through `carded guard`.
	Guarded bool `json:"guarded,omitzero"`
	// Submitted means that it was put in the review queue.
	Submitted bool `json:"submitted,omitzero"`
}

// Summary is the outcome with what qualifies it, such as "deny (disabled)".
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
		return string(f.Outcome)
	}
	return string(f.Outcome) + " (" + strings.Join(notes, ", ") + ")"
}

// Result is the findings on some files, in their order.
type Result struct {
	Servers []Finding `json:"servers"`
}

// Allowed reports whether every server is allowed, the disabled ones too.
func (r Result) Allowed() bool {
	return !slices.ContainsFunc(r.Servers, func(f Finding) bool { return f.Outcome != Allow })
}

// Options are the choices of an audit.
type Options struct {
	// Submit puts the enabled servers that the registry does not know in the
	// organisation's review queue. Without it an audit leaves no trace there.
	Submit bool
}

// Run decides on each entry. With none it does not reach the registry.
func Run(ctx context.Context, config host.Config, entries []Entry, options Options) (Result, error) {
	if len(entries) == 0 {
		return Result{}, nil
	}
	mirror, err := host.OpenMirror(ctx, config)
	if err != nil {
		return Result{}, err
	}
	defer mirror.Close()
	org, err := mirror.Client().Org(ctx)
	if err != nil {
		return Result{}, err
	}
	a := auditor{mirror, newRemote(config, org), options}
	result := Result{Servers: make([]Finding, len(entries))}
	for i, entry := range entries {
		result.Servers[i], err = a.judge(ctx, entry)
		if err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

type auditor struct {
	mirror *host.Mirror
	remote *remote
	Options
}

// judge returns the strictest finding among an entry's targets.
func (a auditor) judge(ctx context.Context, entry Entry) (Finding, error) {
	targets := entry.targets
	if len(targets) == 0 {
		targets = []target{unclear("It was not read from a file.")}
	}
	entry.targets = nil
	var strictest Finding
	for i, t := range targets {
		d, err := a.decide(ctx, t)
		f := Finding{
			Entry: entry, Target: t.safe.String(), Guarded: t.guarded,
			Outcome: outcomeOf(d), WouldBe: Outcome(d.WouldBe), Reasons: withoutSecrets(d.Reasons), ServerID: d.ServerID,
		}
		if err == nil && a.Submit && !entry.Disabled && d.Has(trust.ReasonUnknown) {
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

// outcomeOf tells a server that is denied from one that could not be asked about.
func outcomeOf(d trust.Decision) Outcome {
	if d.Has(ReasonUnreadable) || d.Has(ReasonUnresolved) || d.Has(host.ReasonBadQuestion) {
		return Unknown
	}
	return Outcome(d.Verdict)
}

func (f Finding) strictness() int {
	order := []Outcome{Allow, Review, Unknown, Deny}
	return slices.Index(order, f.Outcome)*len(order) + slices.Index(order, f.WouldBe) + 1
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
		return trust.Decision{Verdict: trust.Deny, Reasons: []trust.Reason{t.doubt}}, nil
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
