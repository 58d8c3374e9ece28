package web

import (
	"cmp"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

type overviewData struct {
	Queue       v1.Queue
	Activity    browse.Activity
	Revocations []*trust.Revocation
	Failing     v1.OriginList
	Advisories  v1.AdvisorySourceList
	Coverage    v1.Coverage
	// Refused have an approval, and wait for nothing although hosts may not use them whole.
	Refused v1.ServerList
	// Silent are the webhooks that alerts do not reach.
	Silent []v1.Webhook
}

// glance is how many items of each list the overview shows.
const glance = 5

func overview(r *request) (err error) {
	if !r.curates() {
		return r.redirect(r.at("/servers"))
	}
	var data overviewData
	if data.Queue, err = r.Registry.Reviews.Queue(r.ctx, r.actor, r.org, v1.QueueFilter{Brief: true}, paging.Page{Limit: glance}); err != nil {
		return err
	}
	servers, serversErr := r.Registry.Servers.List(r.ctx, r.actor, v1.ServerFilter{Org: r.org, Delisted: true}, paging.Page{Limit: 1})
	data.Failing, err = r.Registry.Origins.List(r.ctx, r.actor, r.org, true, paging.Page{Limit: glance})
	if err = cmp.Or(serversErr, err); err != nil {
		return err
	}
	if data.Advisories, err = r.Registry.Advisories.Sources(r.actor, r.org); err != nil {
		return err
	}
	if data.Coverage, err = r.Registry.Inventory.Coverage(r.ctx, r.actor, r.org); err != nil {
		return err
	}
	hooks, err := r.Registry.Alerts.Webhooks(r.ctx, r.actor, r.org)
	if err != nil {
		return err
	}
	data.Silent = slices.DeleteFunc(hooks.Webhooks, func(hook v1.Webhook) bool { return hook.Problem == "" })
	if len(data.Silent)+len(servers.Servers)+len(data.Queue.Items)+len(data.Failing.Origins)+data.Coverage.Servers.Total() == 0 {
		return r.show(welcomePage(r, data))
	}
	if data.Activity, err = r.Registry.Servers.Activity(r.ctx, r.actor, r.org); err != nil {
		return err
	}
	if data.Refused, err = r.Registry.Servers.List(r.ctx, r.actor, v1.ServerFilter{Org: r.org, Refused: true, Delisted: true}, paging.Page{Limit: glance}); err != nil {
		return err
	}
	revoked, err := r.Registry.Revocations.List(r.ctx, r.actor, r.org, false, paging.Page{Limit: glance, NewestFirst: true})
	if err != nil {
		return err
	}
	data.Revocations = revoked.Revocations
	return r.show(overviewPage(r, data))
}

// The chart's drawing units.
const (
	barStep, barWidth = 12, 9
	chartHeight       = 72
)

// barHeight keeps a day with any change visibly taller than one without.
func barHeight(day browse.DayCount, days []browse.DayCount) int {
	if day.Count == 0 {
		return 1
	}
	return max(4, day.Count*chartHeight/busiest(days).Count)
}

func busiest(days []browse.DayCount) browse.DayCount {
	return slices.MaxFunc(days, func(a, b browse.DayCount) int { return a.Count - b.Count })
}

func totalOf(days []browse.DayCount) (total int) {
	for _, day := range days {
		total += day.Count
	}
	return total
}
