package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/carded-mcp/carded/launch"
)

// Pin returns the command that a guard runs for one that names a tag, a range or no
// version: the same, on the newest approved release that fits and may be used. It
// reports false if there is none, or if the command needs no pinning.
func (c *Catalog) Pin(org string, q Question, now time.Time) (launch.Command, bool) {
	pinned, _, m := c.pin(org, q, now)
	return pinned, m.server != nil
}

// pin also returns the decision on the pinned command, and the listing behind it.
func (c *Catalog) pin(org string, q Question, now time.Time) (launch.Command, Decision, match) {
	if q.launch == nil || q.launch.Kind != launch.KindPackage {
		return nil, Decision{}, match{}
	}
	asked := q.launch.Package
	fitting := slices.DeleteFunc(slices.Clone(c.launches[launchKey{org, q.launch.Source}]), func(a *approvedLaunch) bool {
		return a.rule == nil || !a.fits(asked) || asked.Pinned() && asked.SameVersion(a.pkg)
	})
	slices.SortStableFunc(fitting, func(a, b *approvedLaunch) int {
		return cmp.Or(launch.Compare(b.pkg, a.pkg), b.baseline.At.Compare(a.baseline.At))
	})
	for _, a := range fitting {
		command := q.launch.Pin(a.pkg)
		pinned, err := AboutCommand(command)
		if err != nil {
			continue
		}
		// After a review that only tools caused, a guard goes on with the approved ones.
		if d, m := c.decide(org, pinned.WithEnv(q.env...), nil, now); d.Verdict == Allow || d.Verdict == Review && !d.AllowsNothing() {
			return command, d, m
		}
	}
	return nil, Decision{}, match{}
}

// run returns what a guard would start for a decision on a command, or nil. No value
// of a placeholder, and nothing that looks like a secret, is in it.
func (c *Catalog) run(org string, q Question, d *Decision, m match, now time.Time) launch.Command {
	switch {
	case d.Verdict == Allow && m.approved != nil:
		return m.approved.rule.Mask(q.launch)
	case d.Verdict == Allow: // a bridge
		return launch.Redact(q.launch.Command)
	case d.Verdict == Review && d.Has(ReasonUnpinned), q.launch.Unpinned && (d.Has(ReasonRevoked) || d.Has(ReasonAdvisory) || d.Has(ReasonRule)):
		if command, after, m := c.pin(org, q, now); after.Verdict == Allow {
			return m.approved.rule.Mask(new(launch.Read(command)))
		}
	}
	return nil
}
