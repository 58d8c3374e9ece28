package web

import (
	v1 "github.com/carded-mcp/carded/api/v1"
)

var releaseTones = map[v1.ReleaseState]tone{
	v1.ReleaseCandidate: caution, v1.ReleaseRejected: plain, v1.ReleaseApproved: good, v1.ReleaseHeld: bad,
	v1.ReleaseRetiring: caution, v1.ReleaseRetired: plain, v1.ReleaseRevoked: bad,
}

func releaseWords(release v1.Release) string {
	const layout = "2 Jan 2006, 15:04 UTC"
	if release.State == v1.ReleaseRetiring {
		return "Retires at " + release.RetiresAt.UTC().Format(layout)
	}
	if release.State == v1.ReleaseRetired {
		return "Retired at " + release.RetiresAt.UTC().Format(layout)
	}
	return upperFirst(string(release.State))
}

// retirable returns the releases whose approval has not ended.
func retirable(releases []v1.Release) (all []v1.Release) {
	for _, release := range releases {
		if !release.ApprovedAt.IsZero() && release.State != v1.ReleaseRetired {
			all = append(all, release)
		}
	}
	return all
}

func retire(r *request) error {
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	request := v1.RetirementRequest{Version: r.field("release"), Note: r.field("note"), Reason: r.field("reason")}
	if request.At, err = day(r.field("on")); err != nil {
		return err
	}
	if r.confirmed() {
		return r.showResult(r.Registry.Reviews.Retire(r.ctx, r.actor, r.org, server.ID, request))
	}
	ends := "now"
	if !request.At.IsZero() {
		ends = "at the start of " + dayOf(request.At) + " (UTC), or now if that has passed"
	}
	return r.ask(question{
		Title:       "Retire " + request.Version + "?",
		Consequence: "Its approval ends " + ends + ". Hosts that name this release are then refused, and the guard pins the others to another approved one, if there is any.",
		Button:      "Retire the release", ReasonLabel: hostsSeeIt,
	}.affecting(server))
}
