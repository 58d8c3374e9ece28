package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/once"
	"github.com/carded-mcp/carded/registry/paging"
)

const (
	orgPrefix  = "/o/"
	publicBase = "/public"

	// maxFormBytes is room for a policy, or for the ids of thousands of reported facts.
	maxFormBytes = 4 << 20

	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"
	formsStayHere         = "; form-action 'self'"
)

// request is one request for a page, with who made it. The templates get it too.
type request struct {
	*console
	http echo.Context
	ctx  context.Context
	// actor is the person as they are in the organisation at hand, and actors in each of theirs.
	actor  access.Actor
	actors []access.Actor
	// org is the organisation whose pages these are, or empty under /public.
	org string
	// homeOrg is the organisation whose pages the navigation leads to.
	homeOrg string
	// formID is in every form of the page that is being drawn, and in no other page's.
	formID string
	// outcome, if set, is what came of a form. It goes at the top of the page.
	outcome templ.Component
	answer  answer
	// repeatable means that a form which is sent again may simply be handled again.
	repeatable bool
}

type handler func(*request) error

// audience says who gets as far as a handler. The registry decides the rest.
type audience int

const (
	anyone audience = iota
	// inScope are the members of the organisation in the path. Under /public they are
	// all who are signed in, or anyone while the catalogue is open.
	inScope
	// curators are that organisation's admins, and operators.
	curators
)

func (c *console) newRequest(e echo.Context) *request {
	header := e.Response().Header()
	header.Set(echo.HeaderContentSecurityPolicy, contentSecurityPolicy+formsStayHere)
	header.Set(echo.HeaderReferrerPolicy, "same-origin")
	return &request{console: c, http: e, ctx: e.Request().Context(), org: e.Param("org"), formID: rand.Text()}
}

func (c *console) serve(handle handler, who audience) echo.HandlerFunc {
	return func(e echo.Context) error {
		r := c.newRequest(e)
		if r.isForm() {
			// A second click hangs up on the first, which must not be left half done.
			var cancel context.CancelFunc
			r.ctx, cancel = context.WithTimeout(context.WithoutCancel(r.ctx), once.Patience)
			defer cancel()
		}
		return r.send(r.run(handle, who))
	}
}

func (r *request) run(handle handler, who audience) error {
	if err := r.identify(); err != nil {
		return err
	}
	if err := r.admit(who); err != nil {
		return err
	}
	if r.org != "" && (len(r.actors) > 1 || r.actor.Role == v1.Operator) {
		r.sessions.RememberOrg(r.http, r.org)
	}
	if r.isForm() {
		return r.takeForm(handle)
	}
	return handle(r)
}

// admit turns away whoever is not in a page's audience. The registry's own checks are
// not enough, because some pages and every question are shown without calling it.
func (r *request) admit(who audience) error {
	switch {
	case who == anyone, who == inScope && r.org == "" && (r.actor.Role != "" || r.Registry.Gate.Openness().Catalogue):
		return nil
	case r.actor.Role == "":
		return &failure.Error{Kind: failure.Unauthenticated}
	case r.actor.Role == v1.Operator:
		_, err := r.organization()
		return err
	case r.org != r.actor.Org:
		return &failure.Error{Kind: failure.Forbidden, Message: "you are not signed in to this organisation"}
	case who == curators && !r.curates():
		return &failure.Error{Kind: failure.Forbidden, Message: "this page is for admins"}
	}
	return nil
}

func (r *request) organization() (v1.Organization, error) {
	list, err := r.Registry.Accounts.Organizations(r.actor)
	if i := slices.IndexFunc(list.Organizations, func(o v1.Organization) bool { return o.Name == r.org }); i >= 0 {
		return list.Organizations[i], nil
	}
	return v1.Organization{}, cmp.Or(err, error(&failure.Error{Kind: failure.NotFound, Message: "there is no such organisation"}))
}

// identify finds out who is signed in, and reads the form.
func (r *request) identify() (err error) {
	r.actors, err = r.sessions.Actors(r.http)
	if err != nil && failure.Explain(err).Kind != failure.Unauthenticated {
		return err
	}
	r.chooseOrg()
	if req := r.http.Request(); r.isForm() {
		req.Body = http.MaxBytesReader(r.http.Response(), req.Body, maxFormBytes)
		if req.ParseForm() != nil {
			return invalid("the form is too large, or damaged")
		}
	}
	return nil
}

func (r *request) isForm() bool { return r.http.Request().Method == http.MethodPost }

func (r *request) id() string { return r.http.Param("id") }

func (r *request) query(name string) string { return r.http.QueryParam(name) }

// pageSize keeps a page short enough to read.
const pageSize = 50

func (r *request) page() paging.Page {
	return paging.Page{Cursor: r.query("cursor"), Limit: pageSize}
}

func (r *request) curates() bool { return r.org != "" && r.actor.CanCurate(r.org) }
