package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// GroupMapping gives a role to the members of one of the provider's groups.
type GroupMapping struct {
	Group string
	Role  Role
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
	*m = GroupMapping{Group: string(text[:equals]), Role: Role(text[equals+1:])}
	if org, role, found := strings.Cut(string(m.Role), ":"); found {
		m.Org, m.Role = org, Role(role)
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
	case m.Role == Operator && m.Org == everyone:
		return nil
	case m.Role != Admin && m.Role != Host, m.Org == everyone:
		return errors.New("a group maps to ORG:admin, ORG:host or operator")
	}
	return checkOrgName(m.Org)
}

func checkOrgName(name string) error {
	if !orgName.MatchString(name) {
		return errorf(Invalid, "an organisation's name is 1 to 63 lower-case letters, digits and hyphens")
	}
	return nil
}

// mapGroups decides what a member of some groups signs in as.
//
// Someone who chooses no organisation is an operator if any group says so, and
// otherwise enters that of the first mapping that fits. In an organisation the
// highest role counts. An operator who chooses one is its admin, so a session is
// never wider than what was asked for.
func mapGroups(mappings []GroupMapping, groups []string, chosen string) (role Role, org string, err error) {
	fitting := slices.DeleteFunc(slices.Clone(mappings), func(m GroupMapping) bool { return !slices.Contains(groups, m.Group) })
	holds := func(role Role, org string) bool {
		return slices.ContainsFunc(fitting, func(m GroupMapping) bool { return m.Role == role && m.Org == org })
	}
	switch org = chosen; {
	case len(fitting) == 0:
		return "", "", errorf(Forbidden, "none of your groups has access to this registry; its operator can map one with --oidc-group")
	case chosen == "" && holds(Operator, everyone):
		return Operator, everyone, nil
	case chosen == "":
		org = fitting[0].Org
	}
	switch {
	case holds(Operator, everyone), holds(Admin, org):
		return Admin, org, nil
	case holds(Host, org):
		return Host, org, nil
	}
	return "", "", errorf(Forbidden, "none of your groups has access to the organisation %s", org)
}
