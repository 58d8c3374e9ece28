package signin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/view"
)

// Mapping gives a role to the people of whom the provider says one thing.
type Mapping struct {
	// Value is a group, an app role, an address or a domain.
	Value string
	Role  v1.Role
	// Org is set unless the role is [v1.Operator].
	Org string
}

// UnmarshalText reads VALUE=ORG:ROLE or VALUE=operator. The value may itself
// hold an equals sign, as a directory's distinguished names do.
func (m *Mapping) UnmarshalText(text []byte) error {
	equals := strings.LastIndexByte(string(text), '=')
	if equals < 0 {
		return fmt.Errorf("%q: want NAME=ORG:ROLE or NAME=operator", text)
	}
	*m = Mapping{Value: string(text[:equals]), Role: v1.Role(text[equals+1:])}
	if org, role, found := strings.Cut(string(m.Role), ":"); found {
		m.Org, m.Role = org, v1.Role(role)
	}
	if err := m.check(); err != nil {
		return fmt.Errorf("%q: %w", text, err)
	}
	return nil
}

func (m *Mapping) check() error {
	switch {
	case m.Value == "":
		return errors.New("the mapping has no name")
	case m.Role == v1.Operator && m.Org == view.Everyone:
		return nil
	case m.Role != v1.Admin && m.Role != v1.Host, m.Org == view.Everyone:
		return errors.New("a mapping gives ORG:admin, ORG:host or operator")
	}
	return account.CheckOrgName(m.Org)
}

// Mappings say who may sign in, and as what. Each list is matched with its own claim alone, so
// that no group can pass for an address.
type Mappings struct {
	Groups, AppRoles []Mapping
	// Emails match verified addresses, and Domains the hd claim by which Google names a Workspace.
	Emails, Domains []Mapping
}

func (ms Mappings) all() []Mapping {
	return slices.Concat(ms.Groups, ms.AppRoles, ms.Emails, ms.Domains)
}

func (ms Mappings) check() error {
	if len(ms.all()) == 0 {
		return errors.New("sign-in by OIDC needs a mapping of a group, an app role, an address or a domain, or nobody could sign in")
	}
	for _, m := range ms.all() {
		if err := m.check(); err != nil {
			return fmt.Errorf("%q: %w", m.Value, err)
		}
	}
	for _, m := range ms.Emails {
		if !strings.Contains(m.Value, "@") || strings.HasPrefix(m.Value, "@") || strings.Contains(m.Value, "*") {
			return fmt.Errorf("%q is not one whole address", m.Value)
		}
	}
	for _, m := range ms.Domains {
		if strings.ContainsAny(m.Value, "@*/ ") {
			return fmt.Errorf("%q is not one whole domain", m.Value)
		}
	}
	return nil
}

// fitting returns the mappings that apply to a person, in their order.
func (ms Mappings) fitting(who person) (fitting []Mapping) {
	keep := func(mappings []Mapping, fits func(value string) bool) {
		for _, m := range mappings {
			if fits(m.Value) {
				fitting = append(fitting, m)
			}
		}
	}
	keep(ms.Groups, func(group string) bool { return slices.Contains(who.groups, group) })
	keep(ms.AppRoles, func(role string) bool { return slices.Contains(who.appRoles, role) })
	keep(ms.Emails, func(address string) bool { return sameButForCase(address, who.email) })
	keep(ms.Domains, func(domain string) bool { return sameButForCase(domain, who.domain) })
	return fitting
}

// sameButForCase also compares lengths, since Unicode folds look-alikes such as the Kelvin sign into ASCII.
func sameButForCase(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// place is a role in an organisation, or the operator's in none.
type place struct {
	role v1.Role
	org  string
}

// placesOf decides what someone signs in as, given the mappings that fit them.
//
// Someone who chooses no organisation is an operator if any mapping says so, and otherwise
// enters each that a mapping names. In an organisation the highest role counts. An operator who
// chooses one is its admin, so a session is never wider than what was asked for.
func placesOf(fitting []Mapping, chosen string) (places []place) {
	holds := func(role v1.Role, org string) bool {
		return slices.ContainsFunc(fitting, func(m Mapping) bool { return m.Role == role && m.Org == org })
	}
	switch isOperator := holds(v1.Operator, view.Everyone); {
	case isOperator && chosen == "":
		return []place{{v1.Operator, view.Everyone}}
	case isOperator:
		return []place{{v1.Admin, chosen}}
	}
	for _, m := range fitting {
		p := place{v1.Host, m.Org}
		if holds(v1.Admin, m.Org) {
			p.role = v1.Admin
		}
		if (chosen == "" || chosen == m.Org) && !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	return places
}

// refusalOf says why no mapping lets a person in.
func (ms Mappings) refusalOf(who person, chosen string) error {
	where := "this registry"
	if chosen != "" {
		where = "the organisation " + chosen
	}
	switch {
	case who.groupsWithheld && len(ms.Groups) > 0:
		return failure.New(failure.Forbidden, "you are in too many groups for the identity provider to send them (a group overage), so your access to %s cannot be told; "+
			"its operator can have the provider send only the groups that are assigned to the application, or map an app role with --oidc-role", where)
	case who.email == "" && len(ms.Emails) == len(ms.all()):
		return failure.New(failure.Forbidden, "the identity provider has not verified your email address, by which access to %s is given", where)
	case len(ms.Groups) == len(ms.all()):
		return failure.New(failure.Forbidden, "none of your groups has access to %s; its operator can map one with --oidc-group", where)
	}
	return failure.New(failure.Forbidden, "%s has no access to %s; its operator can map your group, app role, verified address or domain", card.Printable(who.name), where)
}
