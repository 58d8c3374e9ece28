package registry

// This file alone decides who may do what.

// Role is what a caller is to the registry.
type Role string

// The roles.
const (
	// Operator runs the instance, and may act in every organisation.
	Operator Role = "operator"
	// Admin curates one organisation.
	Admin Role = "admin"
	// Host asks for one organisation's decisions.
	Host Role = "host"
)

// Actor is an authenticated caller. The zero value is nobody.
type Actor struct {
	// Name goes into the record of what the actor does.
	Name string `json:"name"`
	Role Role   `json:"role"`
	Org  string `json:"org,omitempty"`
}

// permission is a class of use cases.
type permission int

const (
	// consult is asking for decisions and reading the catalogue.
	consult permission = iota
	// curate is adding, approving and revoking.
	curate
)

// everyone stands in place of an organisation for what concerns the instance.
const everyone = ""

var errNoToken = errorf(Unauthenticated, "this needs a token, sent as Authorization: Bearer")

// authorize checks that the actor has a permission in an organisation. The
// answer for another's organisation does not tell whether it exists.
func (a Actor) authorize(p permission, org string) error {
	switch {
	case a.Role == "":
		return errNoToken
	case a.Role == Operator:
		return nil
	case org == everyone:
		return errorf(Forbidden, "only an operator may do this")
	case org != a.Org:
		return errorf(Forbidden, "the token is not for this organisation")
	case a.Role == Admin, a.Role == Host && p == consult:
		return nil
	}
	return errorf(Forbidden, "a %s token may not do this", a.Role)
}

// sees reports whether the actor may know of something with this owner.
func (a Actor) sees(owner string) bool {
	return a.Role == Operator || owner == everyone || owner == a.Org
}

// CanOperate checks that the actor may see the instance's internals.
func (a Actor) CanOperate() error { return a.authorize(curate, everyone) }

// enter authorizes the actor, and then checks that the organisation exists.
func (s *state) enter(a Actor, p permission, org string) error {
	if err := a.authorize(p, org); err != nil {
		return err
	}
	if org != everyone && !s.organizations[org] {
		return noSuch("organisation")
	}
	return nil
}

// enter is [state.enter] for a use case that goes on in the database.
func (r *Registry) enter(a Actor, p permission, org string) error {
	return r.view.read(r.now(), func(s *state) error { return s.enter(a, p, org) })
}
