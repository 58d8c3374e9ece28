package signin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
)

// GroupMapping gives a role to the members of one of the provider's groups.
type GroupMapping struct {
	Group string
	Role  v1.Role
	// Org is set unless the role is [Operator].
	Org string
}

// UnmarshalText reads GROUP=ORG:ROLE or GROUP=operator. The group may itself
// hold an equals sign, as a directory's distinguished names do.
func (m *GroupMapping) UnmarshalText(text []byte) error {
	equals := strings.LastIndexByte(string(text), '=')
	if equals < 0 {
		return fmt.Errorf("%q: want GROUP=ORG:ROLE or GROUP=operator", text)
	}
	*m = GroupMapping{Group: string(text[:equals]), Role: v1.Role(text[equals+1:])}
	if org, role, found := strings.Cut(string(m.Role), ":"); found {
		m.Org, m.Role = org, v1.Role(role)
	}
	if err := m.check(); err != nil {
		return fmt.Errorf("%q: %w", text, err)
	}
	return nil
}

func (m *GroupMapping) check() error {
	switch {
	case m.Group == "":
		return errors.New("the group has no name")
	case m.Role == v1.Operator && m.Org == view.Everyone:
		return nil
	case m.Role != v1.Admin && m.Role != v1.Host, m.Org == view.Everyone:
		return errors.New("a group maps to ORG:admin, ORG:host or operator")
	}
	return account.CheckOrgName(m.Org)
}

// mapGroups decides what a member of some groups signs in as.
//
// Someone who chooses no organisation is an operator if any group says so, and
// otherwise enters that of the first mapping that fits. In an organisation the
// highest role counts. An operator who chooses one is its admin, so a session is
// never wider than what was asked for.
func mapGroups(mappings []GroupMapping, groups []string, chosen string) (role v1.Role, org string, err error) {
	fitting := slices.DeleteFunc(slices.Clone(mappings), func(m GroupMapping) bool { return !slices.Contains(groups, m.Group) })
	holds := func(role v1.Role, org string) bool {
		return slices.ContainsFunc(fitting, func(m GroupMapping) bool { return m.Role == role && m.Org == org })
	}
	org = chosen
	switch {
	case len(fitting) == 0:
		return "", "", failure.New(failure.Forbidden, "none of your groups has access to this registry; its operator can map one with --oidc-group")
	case chosen == "" && holds(v1.Operator, view.Everyone):
		return v1.Operator, view.Everyone, nil
	case chosen == "":
		org = fitting[0].Org
	}
	switch {
	case holds(v1.Operator, view.Everyone), holds(v1.Admin, org):
		return v1.Admin, org, nil
	case holds(v1.Host, org):
		return v1.Host, org, nil
	}
	return "", "", failure.New(failure.Forbidden, "none of your groups has access to the organisation %s", org)
}
