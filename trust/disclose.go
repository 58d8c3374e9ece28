package trust

import (
	"maps"
	"slices"
)

// audience is the organisations that may know of something. If it is nil, everyone may.
type audience []string

// EveryOrg is an audience of all organisations, present and future, without the public.
// No organisation can have that name.
const EveryOrg = "every organisation"

func (a audience) includes(org string) bool {
	return a == nil || slices.Contains(a, org) || org != "" && slices.Contains(a, EveryOrg)
}

// audienceOf returns who may know of what some servers' owners have. An empty owner is everyone.
func audienceOf(owners []string) audience {
	if slices.Contains(owners, "") {
		return nil
	}
	return append(audience{}, slices.Compact(slices.Sorted(slices.Values(owners)))...)
}

// secrets says who may know of the parts of a revocation. In its zero value everyone may.
type secrets struct {
	target audience
	// addresses and servers hold only the private ones.
	addresses, servers map[string]audience
}

// IsPrivate reports whether only some organisations may know of the target, and which.
func (r *Revocation) IsPrivate() (orgs []string, private bool) {
	return r.secrets.target, r.secrets.target != nil
}

// IsSecretFrom reports whether an organisation may not know of the target.
func (r *Revocation) IsSecretFrom(org string) bool { return !r.secrets.target.includes(org) }

// ShownTo returns the revocation without anything of the servers that an organisation,
// or for "" the public, may not see. It returns nil if that leaves nothing.
func (r *Revocation) ShownTo(org string) *Revocation {
	switch {
	case !r.HoldsFor(org):
		return nil
	case r.secrets.target == nil && len(r.secrets.addresses)+len(r.secrets.servers)+len(r.Launches)+len(r.Borrowed) == 0:
		return r
	}
	shown := *r
	shown.secrets = secrets{}
	shown.Addresses = slices.DeleteFunc(slices.Clone(r.Addresses), func(address string) bool { return !r.secrets.addresses[address].includes(org) })
	shown.Addresses, shown.Borrowed = shown.addressesFor(org), nil
	shown.Launches = slices.DeleteFunc(slices.Clone(r.Launches), func(l RevokedLaunch) bool { return l.Owner != "" && l.Owner != org })
	shown.Versions = maps.Clone(r.Versions)
	maps.DeleteFunc(shown.Versions, func(id string, _ int) bool { return !r.secrets.servers[id].includes(org) })
	if len(shown.Versions) == 0 {
		shown.Versions = nil // as for a digest that no server had
	}
	switch {
	case r.secrets.target.includes(org):
	case len(shown.Addresses) == 0:
		return nil
	default: // it knows these addresses from other listings
		shown.Target, shown.Reason = Target{Endpoint: shown.Addresses[0]}, ""
	}
	return &shown
}
