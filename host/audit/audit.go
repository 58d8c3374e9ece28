// Package audit finds the servers that MCP hosts are configured with, and says of
// each whether an organisation allows it.
//
// It runs no command. It decides on this machine, from the registry's signed
// lists, so that no URL or argument has to leave it. What it returns names a
// server only as [trust.Question.Wanted] and [trust.Question.Shape] do.
package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/host/local"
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
	ReasonUnknownKey = "unknown_key"
)

// The codes of the reasons for which an entry does not pass, though its server is approved.
const (
	ReasonNeedsGuard    = "needs_guard"
	ReasonBlockedByHost = "blocked_by_host"
)

// The codes of remarks.
const (
	RemarkPinned        = "pinned"
	RemarkExportName    = "export_name"
	RemarkEnvDropped    = "env_dropped"
	RemarkOtherRegistry = "other_registry"
	RemarkOnlyMonitors  = "only_monitors"
	RemarkOtherLauncher = "other_launcher"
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
	// Guarded means that the host reaches it through a `carded guard` that enforces this registry's decisions.
	Guarded bool `json:"guarded"`
	// Run is the shape of what the guard would start, if it pins the command.
	Run []string `json:"run,omitempty"`
	// Remarks say how the entry was read, and what a guard makes of it. They hold nothing back.
	Remarks []trust.Reason `json:"remarks,omitempty"`
	// Submitted means that it was put in the review queue.
	Submitted bool `json:"submitted,omitzero"`

	// use is what the inventory may be told, and enforced and monitored what its guard does.
	use                 trust.Use
	enforced, monitored bool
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
	// Settings are those that a guard on this machine would go by.
	Settings local.Settings
	// NameLists are those of this machine's hosts.
	NameLists NameLists
}

// Run decides on each entry. With none it does not reach the registry.
func Run(ctx context.Context, config host.Config, entries []Entry, options Options) (Result, error) {
	if len(entries) == 0 {
		return Result{}, nil
	}
	machine := local.Here(options.Settings)
	config.Subject = subjectOf(entries, machine)
	mirror, err := host.OpenMirror(ctx, config)
	if err != nil {
		return Result{}, err
	}
	defer mirror.Close()
	org, err := mirror.Client().Org(ctx)
	if err != nil {
		return Result{}, err
	}
	a := auditor{mirror, newRemote(config, org), machine, config.URL, org, options.Submit, options.NameLists}
	result := Result{Servers: make([]Finding, len(entries))}
	for i, entry := range entries {
		result.Servers[i], err = a.judge(ctx, entry)
		if err != nil {
			return Result{}, err
		}
		a.checkName(&result.Servers[i], entry)
	}
	return result, nil
}

type auditor struct {
	mirror  *host.Mirror
	remote  *remote
	machine local.Machine
	// url and org say whose decisions the mirror has.
	url, org string
	submit   bool
	lists    NameLists
}

// judge returns the strictest finding among an entry's targets.
func (a auditor) judge(ctx context.Context, entry Entry) (Finding, error) {
	targets := entry.resolve(a.machine)
	if len(targets) == 0 {
		targets = []target{unclear("It was not read from a file.")}
	}
	entry.targets, entry.env = nil, environment{}
	var strictest Finding
	for i, t := range targets {
		j, err := a.decide(ctx, t)
		f := Finding{
			Entry: entry, Target: j.name.String(), Guarded: j.guarded, Run: j.run, Remarks: j.remarks,
			Outcome: outcomeOf(j.Decision), WouldBe: Outcome(j.WouldBe), Reasons: j.Reasons, ServerID: j.ServerID,
			use: trust.UseOf(j.name, j.Decision), enforced: j.guarded && !j.monitored && j.WouldBe == "",
		}
		f.monitored = !f.enforced && (j.guarded || slices.Contains(j.remarks, onlyMonitors))
		if err == nil && a.submit && !entry.Disabled && j.Has(trust.ReasonUnknown) {
			f.Submitted, err = a.remote.submit(ctx, j.request)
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
	if d.Has(ReasonUnreadable) || d.Has(ReasonUnresolved) || d.Has(ReasonUnknownKey) || d.Has(host.ReasonBadQuestion) {
		return Unknown
	}
	return Outcome(d.Verdict)
}

func (f Finding) strictness() int {
	order := []Outcome{Allow, Review, Unknown, Deny}
	return slices.Index(order, f.Outcome)*len(order) + slices.Index(order, f.WouldBe) + 1
}
