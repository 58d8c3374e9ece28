package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// judgement is the decision on one target, with what may be said of it.
type judgement struct {
	trust.Decision
	// name may be shown, and request may be sent. Neither holds a value.
	name, request trust.Locator
	// url is set for a remote server, also behind a bridge.
	url     string
	guarded bool
	// monitored means that the policy only monitors a server which is allowed anyway.
	monitored bool
	run       launch.Command
	remarks   []trust.Reason
}

var (
	otherRegistry = trust.Reason{Code: RemarkOtherRegistry, Message: "Its guard asks another registry or organisation, so it is judged as if it had none."}
	onlyMonitors  = trust.Reason{Code: RemarkOnlyMonitors, Message: "Its guard only monitors, and lets the project choose the code, so it is judged as if it had none."}
	otherLauncher = trust.Reason{Code: RemarkOtherLauncher, Message: "It gives a launcher by a path that the bare name does not find on this machine, so only an approval of these very words allows it."}
)

func (a auditor) decide(ctx context.Context, t target) (j judgement, err error) {
	var doubts []trust.Reason
	if t.guard != nil && !a.machine.FixesRegistry() && !t.guard.follows(a.url, a.org) {
		t.guard, doubts = nil, []trust.Reason{otherRegistry}
	} else if t.guard != nil && a.machine.Monitors(t.guard.monitors()) {
		t.guard, doubts = nil, []trust.Reason{onlyMonitors}
	}
	if t.url != "" {
		j = a.decideURL(t)
	}
	// A revocation of any reading counts, and otherwise the first that is known.
	for i, argv := range t.readings {
		if next := a.decideCommand(t, argv); i == 0 || next.Has(trust.ReasonRevoked) || j.Has(trust.ReasonUnknown) {
			j = next
		}
	}
	if t.doubt.Code != "" {
		j.name = trust.Locator{}
		j.doubt(t.doubt)
	}
	j.remarks = append(j.remarks, doubts...)
	if j.url != "" && j.Has(trust.ReasonUnknown) {
		address, _ := card.ParseAddress(j.url) // the mirror could read it
		// The search sends the domain, which at a hosting service can be a key.
		if shown, _ := secret.HideInAddress(address.Domain(), ""); shown == address.Domain() {
			j.Decision, err = a.remote.refine(ctx, address, j.Decision)
		}
	}
	if j.url != "" {
		j.Reasons = withoutSecrets(j.Reasons)
	}
	j.guarded = t.guard != nil
	return j, err
}

var needsGuard = trust.Reason{Code: ReasonNeedsGuard, Message: "Its approval covers only some tools, and without the guard nothing hides the rest. Run `carded wrap`."}

// decision holds back what is allowed on terms that only a guard enforces, unless the target has one.
func (a auditor) decision(t target, locator trust.Locator) trust.Decision {
	permit := a.mirror.Permit(locator)
	d := permit.Decision
	if t.guard != nil || d.Enforced() != trust.Allow || !d.Has(trust.ReasonSomeTools) {
		return d
	}
	d.Reasons = []trust.Reason{needsGuard, d.Reasons[slices.IndexFunc(d.Reasons, func(r trust.Reason) bool { return r.Code == trust.ReasonSomeTools })]}
	if permit.Monitored {
		d.WouldBe = trust.Review
	} else {
		d.Verdict = trust.Review
	}
	return d
}

// doubt sets aside any decision but a revocation, since it is about something else than
// what the host would connect to.
func (j *judgement) doubt(why trust.Reason) {
	if !j.Has(trust.ReasonRevoked) {
		*j = judgement{Decision: trust.Decision{Verdict: trust.Deny, Reasons: []trust.Reason{why}}, name: j.name}
	}
}

func (a auditor) decideURL(t target) judgement {
	locator := host.Remote(t.url)
	locator.Env = strings.Join(t.env, " ")
	j := judgement{Decision: a.decision(t, locator), url: t.url, monitored: a.mirror.Permit(locator).Monitored}
	if question, err := locator.Question(); err == nil {
		j.name, j.request = question.Wanted(), question.Wanted().Askable()
	}
	if hosts.HasVariable(t.url) {
		j.doubt(unresolved)
	}
	return j
}

// decideCommand decides on what the target's guard would start, or else its host.
func (a auditor) decideCommand(t target, written launch.Command) judgement {
	argv, judgeable := withAnyValues(withoutLongHeaders(written))
	command := a.machine.Command(argv)
	argv = command.Asked(a.mirror)
	j := describe(argv)
	env := t.env
	if t.guard != nil {
		if pinned := command.Pinned(a.mirror); !slices.Equal(pinned, argv) {
			argv = pinned
			j.notePin(launch.Read(pinned))
		}
		env = a.afterGuard(&j, t, a.mirror.Decide(host.Command(argv...)).AllowedEnv)
	}
	locator := host.Command(argv...)
	locator.Env = strings.Join(env, " ")
	j.Decision, j.monitored = a.decision(t, locator), a.mirror.Permit(locator).Monitored
	if bare := argv.WithBareNames(launch.AnyPath); judgeable && j.Has(trust.ReasonUnknown) && !slices.Equal(bare, argv) && j.name != (trust.Locator{}) {
		j.name, j.remarks = describe(bare).name, append(j.remarks, otherLauncher)
	}
	switch {
	case !judgeable:
		j.doubt(unresolved)
	case j.url == "" && slices.ContainsFunc(argv, isFilledIn) && (j.Has(trust.ReasonUnknown) || j.Has(trust.ReasonValueNotApproved)):
		// The host's value may be the very one that was approved.
		j.Verdict, j.WouldBe, j.Reasons = trust.Deny, "", slices.Concat([]trust.Reason{noPlaceholder}, j.Reasons)
	}
	return j
}

// describe returns what may be shown and sent of a command.
func describe(argv launch.Command) (j judgement) {
	question, err := trust.AboutCommand(argv)
	// An assignment or a line that was not split can end in a secret.
	if err != nil || !isWindowsProgram(argv[0]) && (strings.ContainsAny(argv[0], "= \t\n") || strings.Contains(argv[0], "://")) {
		return j
	}
	j.name, j.request, j.url = question.Wanted(), question.Wanted().Askable(), launch.Read(argv).URL
	if shape := question.Shape(); shape != "" {
		j.request = trust.Locator{Command: shape}
	}
	return j
}

func (j *judgement) notePin(pinned launch.Launch) {
	j.run = pinned.Shape()
	j.remarks = append(j.remarks, trust.Reason{Code: RemarkPinned, Message: fmt.Sprintf("The guard runs the release %s.", card.Quote(pinned.Package.Version))})
}

// afterGuard returns the target's names that take effect in spite of its guard, and remarks on the others.
func (a auditor) afterGuard(j *judgement, t target, allowed []string) (kept []string) {
	for _, name := range t.env {
		if a.machine.Sets(name) && t.guard.stops(name, a.machine.Settings) {
			continue // the server gets the administrator's value
		}
		if a.machine.Drops(name, allowed) && t.guard.stops(name, a.machine.Settings) {
			message := fmt.Sprintf("Unless the policy only monitors, the guard drops %s, which changes what code runs.", card.Quote(name))
			j.remarks = append(j.remarks, trust.Reason{Code: RemarkEnvDropped, Message: message})
		} else {
			kept = append(kept, name)
		}
	}
	return kept
}

// withoutLongHeaders ends a bridge's command at its URL, where a token after that makes
// it longer than a question may be.
func withoutLongHeaders(argv launch.Command) launch.Command {
	if len(argv.String()) <= launch.MaxCommandBytes {
		return argv
	}
	if l := launch.Read(argv.WithBareNames(launch.AnyPath)); l.Kind == launch.KindBridge && slices.Contains(argv, l.URL) {
		return argv[:slices.Index(argv, l.URL)+1]
	}
	return argv
}

// withoutSecrets rewords the one reason that quotes a URL. It names a query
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
