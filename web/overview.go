package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

type overviewData struct {
	Queue       registry.Queue
	Activity    registry.Activity
	Revocations []*trust.Revocation
	Failing     registry.OriginList
}

// glance is how many items of each list the overview shows.
const glance = 5

func overview(r *request) (err error) {
	if !r.curates() {
		return r.http.Redirect(http.StatusSeeOther, r.at("/servers"))
	}
	var data overviewData
	if data.Queue, err = r.Registry.Queue(r.ctx, r.actor, r.org, "", registry.Page{Limit: glance}); err != nil {
		return err
	}
	servers, serversErr := r.Registry.Servers(r.ctx, r.actor, registry.ServerFilter{Org: r.org, Delisted: true}, registry.Page{Limit: 1})
	data.Failing, err = r.Registry.Origins(r.ctx, r.actor, true, registry.Page{Limit: glance})
	if err = cmp.Or(serversErr, err); err != nil {
		return err
	}
	if len(servers.Servers)+len(data.Queue.Items)+len(data.Failing.Origins) == 0 {
		return r.show(welcomePage(r))
	}
	if data.Activity, err = r.Registry.Activity(r.ctx, r.actor, r.org); err != nil {
		return err
	}
	revoked, err := r.Registry.Revocations(r.actor, r.org, false, registry.Page{Limit: glance, NewestFirst: true})
	if data.Revocations = revoked.Revocations; err != nil {
		return err
	}
	return r.show(overviewPage(r, data))
}

// The chart's drawing units.
const (
	barStep, barWidth = 12, 9
	chartHeight       = 72
)

// barHeight keeps a day with any change visibly taller than one without.
func barHeight(day registry.DayCount, days []registry.DayCount) int {
	if day.Count == 0 {
		return 1
	}
	return max(4, day.Count*chartHeight/busiest(days).Count)
}

func busiest(days []registry.DayCount) registry.DayCount {
	return slices.MaxFunc(days, func(a, b registry.DayCount) int { return a.Count - b.Count })
}

func totalOf(days []registry.DayCount) (total int) {
	for _, day := range days {
		total += day.Count
	}
	return total
}
