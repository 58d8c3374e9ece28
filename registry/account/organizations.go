package account

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// orgName is safe in a path, a file name and a list's audience.
var orgName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// CreateOrganization adds an organisation.
func (a *Accounts) CreateOrganization(ctx context.Context, actor access.Actor, name string) (v1.Organization, error) {
	if err := a.gate.Enter(actor, access.Curate, view.Everyone); err != nil {
		return v1.Organization{}, err
	}
	if err := CheckOrgName(name); err != nil {
		return v1.Organization{}, err
	}
	org := v1.Organization{Name: name, CreatedAt: a.view.Now()}
	return org, a.view.Write(ctx, func(tx *store.Tx) error {
		if added, err := tx.AddOrganization(ctx, org.Name, org.CreatedAt); err != nil || !added {
			return cmp.Or(err, failure.New(failure.Conflict, "an organisation of that name exists"))
		}
		return trail.Record(tx, a.view.Now(), actor, trail.Act{Org: name, Action: "org.created", Subject: name}, org)
	})
}

// Organizations lists those that the actor may act in.
func (a *Accounts) Organizations(actor access.Actor) (list v1.OrganizationList, err error) {
	err = a.view.Read(a.view.Now(), func(s *view.State) error {
		for name, org := range s.Organizations {
			if actor.Sees(name) {
				list.Organizations = append(list.Organizations, v1.Organization{
					Name: name, CreatedAt: org.CreatedAt, PolicyVersion: org.PolicyVersion, HasBasePath: org.HasBasePath,
				})
			}
		}
		return a.gate.Check(s, actor, access.Consult, actor.Org)
	})
	if err != nil {
		return v1.OrganizationList{}, err
	}
	slices.SortFunc(list.Organizations, func(x, y v1.Organization) int { return cmp.Compare(x.Name, y.Name) })
	return list, nil
}

// CheckOrgName refuses what cannot be the name of an organisation.
func CheckOrgName(name string) error {
	if !orgName.MatchString(name) {
		return failure.New(failure.Invalid, "an organisation's name is 1 to 63 lower-case letters, digits and hyphens")
	}
	return nil
}
