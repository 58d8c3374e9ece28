package inventory

import (
	"context"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// How many hosts a coverage names, and how many devices a count of users does.
const namedHosts, namedUsers = 8, 3

// Coverage counts what is guarded in an organisation, and what is not.
func (inv *Inventory) Coverage(ctx context.Context, actor access.Actor, org string) (c v1.Coverage, err error) {
	if err := inv.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return c, err
	}
	hosts, err := inv.store.HostCoverage(ctx, org, inv.horizon())
	if err != nil {
		return c, err
	}
	for _, h := range hosts {
		c.Servers.Guarded, c.Servers.Unguarded = c.Servers.Guarded+h.Guarded, c.Servers.Unguarded+h.Unguarded
		if len(c.Hosts) < namedHosts {
			c.Hosts = append(c.Hosts, v1.HostCoverage{Host: h.Host, GuardedCount: v1.GuardedCount(h.GuardedCount)})
		}
	}
	devices, err := inv.store.DeviceCoverage(ctx, org, inv.horizon())
	c.Devices, c.MoreHosts = v1.GuardedCount(devices), len(hosts)-len(c.Hosts)
	return c, err
}

// AddUsers says in each review who asked, and who depends on its server. The caller has admitted the actor.
func (inv *Inventory) AddUsers(ctx context.Context, org string, reviews []v1.Review) error {
	usages := make([]store.Usage, len(reviews))
	err := inv.view.Read(inv.view.Now(), func(s *view.State) error {
		for i, review := range reviews {
			if review.Server == nil {
				usages[i].Subjects = slices.DeleteFunc([]string{review.Wanted.String()}, func(release string) bool { return release == "" })
			} else if server := s.Catalog.Server(review.Server.ID); server != nil {
				usages[i].Subjects = subjectsOf(server)
				if baseline := server.Baseline(org); baseline != nil {
					usages[i].AskedSince = baseline.At // the approval answered those before
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	all, err := inv.store.Users(ctx, org, inv.horizon(), usages, namedUsers)
	for _, found := range all {
		users := v1.Users{Devices: found.Devices, People: found.People, Latest: paging.Map(found.Latest, func(w store.Witness) v1.Witness { return v1.Witness(w) })}
		if review := &reviews[found.Item]; !found.Asked {
			review.Dependents = users
		} else if review.Asked > 0 {
			review.AskedBy = users
		}
	}
	return err
}
