package registry

import (
	"context"
	"time"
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
	Server  Server
	Version Version
}

const (
	activityDays   = 30
	recentVersions = 6
)

// Activity returns the last month's changes to the servers that an organisation sees.
func (r *Registry) Activity(ctx context.Context, actor Actor, org string) (activity Activity, err error) {
	if err := r.enterOrg(actor, consult, org); err != nil {
		return activity, err
	}
	first := r.now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1-activityDays)
	counts, err := r.store.ChangesByDay(ctx, org, first)
	if err != nil {
		return activity, err
	}
	for i := range activityDays {
		day := first.AddDate(0, 0, i)
		activity.Days = append(activity.Days, DayCount{day, counts[day]})
	}
	latest, err := r.store.LatestChanges(ctx, org, first, recentVersions)
	for _, version := range latest {
		// A server that this replica has yet to load shows next time.
		if server, err := r.Server(actor, org, version.ServerID); err == nil {
			activity.Latest = append(activity.Latest, RecentChange{server, version.Version})
		}
	}
	return activity, err
}
