package registry

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/carded-mcp/carded/store"
)

// Organization is a group of admins and hosts with its own approvals and policy.
type Organization = store.Organization

// orgName is safe in a path, a file name and a list's audience.
var orgName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// CreateOrganization adds an organisation.
func (r *Registry) CreateOrganization(ctx context.Context, actor Actor, name string) (Organization, error) {
	if err := r.enter(actor, curate, everyone); err != nil {
		return Organization{}, err
	}
	if !orgName.MatchString(name) {
		return Organization{}, errorf(Invalid, "an organisation's name is 1 to 63 lower-case letters, digits and hyphens")
	}
	org := Organization{Name: name, CreatedAt: r.now()}
	return org, r.write(ctx, func(tx *store.Tx) error {
		if added, err := tx.AddOrganization(ctx, org); err != nil || !added {
			return cmp.Or(err, errorf(Conflict, "an organisation of that name exists"))
		}
		return record(r, tx, actor, act{org: name, action: "org.created", subject: name}, org)
	})
}

// OrganizationList holds organisations in the order of their names.
type OrganizationList struct {
	Organizations []Organization `json:"organizations"`
}

// Organizations lists those that the actor may act in.
func (r *Registry) Organizations(actor Actor) (list OrganizationList, err error) {
	err = r.view.read(r.now(), func(s *state) error {
		for name, org := range s.organizations {
			if actor.sees(name) {
				list.Organizations = append(list.Organizations, *org)
			}
		}
		return s.enter(actor, consult, actor.Org)
	})
	if err != nil {
		return OrganizationList{}, err
	}
	slices.SortFunc(list.Organizations, func(a, b Organization) int { return cmp.Compare(a.Name, b.Name) })
	return list, nil
}
