package browse

import (
	"context"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
)

// Activity is how an organisation's servers have changed lately.
type Activity struct {
	// Days run up to today, in UTC.
	Days   []DayCount
	Latest []RecentChange
}

// DayCount is how many servers changed on one day.
type DayCount struct {
	Day   time.Time
	Count int
}

// RecentChange is a new version of a server.
type RecentChange struct {
	Server  v1.Server
	Version v1.Version
}

const (
	activityDays   = 30
	recentVersions = 6
)

// Activity returns the last month's changes to the servers that an organisation sees.
func (b *Servers) Activity(ctx context.Context, actor access.Actor, org string) (activity Activity, err error) {
	if err := b.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return activity, err
	}
	first := b.view.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-activityDays)
	counts, err := b.store.ChangesByDay(ctx, org, first)
	if err != nil {
		return activity, err
	}
	for i := range activityDays {
		day := first.AddDate(0, 0, i)
		activity.Days = append(activity.Days, DayCount{day, counts[day]})
	}
	latest, err := b.store.LatestChanges(ctx, org, first, recentVersions)
	for _, version := range latest {
		// A server that this replica has yet to load shows next time.
		if server, err := b.Get(actor, org, version.ServerID); err == nil {
			activity.Latest = append(activity.Latest, RecentChange{server, versionOf(version.Version)})
		}
	}
	return activity, err
}
