package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

const (
	orgPrefix  = "/o/"
	publicBase = "/public"

	// maxFormBytes is room for a policy, or for the ids of thousands of reported facts.
	maxFormBytes = 4 << 20
	formTokenKey = "form_token"

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"
	formsStayHere         = "; form-action 'self'"
)

// request is one request for a page, with who made it. The templates get it too.
type request struct {
	*console
	http  echo.Context
	ctx   context.Context
	actor access.Actor
	// org is the organisation whose pages these are, or empty under /public.
	org string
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
	return &request{console: c, http: e, ctx: e.Request().Context(), org: e.Param("org")}
}

func (c *console) serve(handle handler, who audience) echo.HandlerFunc {
	return func(e echo.Context) error {
		r := c.newRequest(e)
		err := r.identify()
		if err == nil {
			err = r.admit(who)
		}
		if err == nil {
			err = handle(r)
		}
		if err != nil && !e.Response().Committed {
			return r.refuse(err)
		}
		return nil
	}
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

// identify finds out who is signed in, and that a form is from one of our pages.
func (r *request) identify() (err error) {
	r.actor, err = r.sessions.Actor(r.http)
	if err != nil && failure.Explain(err).Kind != failure.Unauthenticated {
		return err
	}
	req := r.http.Request()
	if req.Method != http.MethodPost {
		return nil
	}
	req.Body = http.MaxBytesReader(r.http.Response(), req.Body, maxFormBytes)
	if err := req.ParseForm(); err != nil {
		return invalid("the form is too large, or damaged")
	}
	if r.actor.Role != "" && subtle.ConstantTimeCompare([]byte(r.field(formTokenKey)), []byte(r.formToken())) != 1 {
		return &failure.Error{Kind: failure.Forbidden, Message: "the form is from an earlier session: go back, load the page again and repeat it"}
	}
	return nil
}

func (r *request) formToken() string { return r.sessions.FormToken(r.http) }

func invalid(message string) error { return &failure.Error{Kind: failure.Invalid, Message: message} }

var errDamagedForm = invalid("the form is damaged")

func (r *request) refuse(err error) error {
	refusal := failure.Explain(err)
	if refusal.Kind == failure.Unauthenticated {
		next := r.http.Request().URL.RequestURI()
		if r.http.Request().Method != http.MethodGet {
			next = ""
		}
		return r.http.Redirect(http.StatusSeeOther, withQuery("/sign-in", "next", next))
	}
	if refusal.Kind == failure.Internal {
		r.Logger.Error("page failed", "route", r.http.Path(), "error", err)
	}
	if refusal.Kind == failure.NotFound || refusal.Kind == failure.Forbidden {
		r.org = r.actor.Org // so that the page links to no organisation that is not the actor's
	}
	return r.showWith(refusal.Kind.HTTPStatus(), refusalPage(r, refusal.Message))
}

// mistake reports whether an error is one that the person can put right in the form.
func mistake(err error) (*failure.Error, bool) {
	refusal, ok := errors.AsType[*failure.Error](err)
	return refusal, ok && (refusal.Kind == failure.Invalid || refusal.Kind == failure.Conflict)
}

func (r *request) show(page templ.Component) error { return r.showWith(http.StatusOK, page) }

// showWith renders a whole page before it sends any of it.
func (r *request) showWith(status int, page templ.Component) error {
	var out bytes.Buffer
	if err := page.Render(r.ctx, &out); err != nil {
		return err
	}
	return r.http.HTMLBlob(status, out.Bytes())
}

// done redirects to a page of the scope after a form, naming one of the [notices].
func (r *request) done(path, notice string) error {
	return r.http.Redirect(http.StatusSeeOther, withQuery(r.at(path), "done", notice))
}

// notices are fixed, so that no link can make a page say something of its own.
var notices = map[string]string{
	"dismissed":          "Dismissed. Hosts are still denied it.",
	"withdrawn":          "Withdrawn.",
	"crawled":            "Crawled just now.",
	"credential-stored":  "The credential is stored, and the origin was crawled just now.",
	"credential-removed": "The credential is removed. The next crawl is anonymous.",
	"policy":             "The policy is in force.",
	"signer-pinned":      "The policy names the signer.",
	"device-revoked":     "The device is revoked.",
	"enrollment-revoked": "The key is revoked. Its devices stay.",
	"token-revoked":      "The token is revoked.",
	"webhook-deleted":    "The webhook is deleted.",
	"webhook-tested":     "A test message is on its way. Load this page again to see how it fared.",
	"named":              "The name is saved. Hosts get it with the next export.",
	"base-path-is-off":   "The registry URL is turned off.",
}

func (r *request) notice() string { return notices[r.query("done")] }

func (r *request) id() string { return r.http.Param("id") }

func (r *request) query(name string) string { return r.http.QueryParam(name) }

// field returns a form's value without the white space around it.
func (r *request) field(name string) string { return strings.TrimSpace(r.form().Get(name)) }

func (r *request) form() url.Values { return r.http.Request().PostForm }

// pageSize keeps a page short enough to read.
const pageSize = 50

func (r *request) page() paging.Page {
	return paging.Page{Cursor: r.query("cursor"), Limit: pageSize}
}

// at returns the path of a page in the request's scope.
func (r *request) at(path string) string {
	if r.org == "" {
		return publicBase + path
	}
	return orgPrefix + url.PathEscape(r.org) + path
}

// here returns this page's URL with one query parameter changed, from the first page.
func (r *request) here(name, value string) string {
	query := r.http.Request().URL.Query()
	query.Del("done")
	query.Del("cursor")
	query.Set(name, value)
	if value == "" {
		query.Del(name)
	}
	return strings.TrimSuffix(r.http.Request().URL.EscapedPath()+"?"+query.Encode(), "?")
}

// withQuery adds pairs of names and values to a path, less those without a value.
func withQuery(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func (r *request) curates() bool { return r.org != "" && r.actor.CanCurate(r.org) }

// homeOrg is the organisation whose pages the navigation leads to.
func (r *request) homeOrg() string {
	if r.actor.Role == v1.Operator {
		return cmp.Or(r.org, trust.DefaultOrg)
	}
	return r.actor.Org
}

// confirmed reports whether the person has answered the question of [request.ask].
func (r *request) confirmed() bool { return r.field("confirmed") != "" }

// question is what a destructive act asks first.
type question struct {
	Title, Consequence, Button string
	// ReasonLabel, if set, asks for a reason that others will see, and for a private note.
	ReasonLabel string
	// NoteLabel, if set, asks for the note alone. NoteRequired insists.
	NoteLabel    string
	NoteRequired bool
	// Affected are the first of Total servers.
	Affected []v1.Server
	Total    int
	Remarks  []string
	Back     string
}

// The labels of the fields that ask why.
const (
	hostsSeeIt   = "Why. Hosts see this"
	whyInPrivate = "Why, for the audit trail"
)

// ask shows a question whose answer repeats this request's form, confirmed.
func (r *request) ask(q question) error { return r.show(questionPage(r, q)) }

// day reads a date from a form, or gives the zero time for none.
func day(text string) (time.Time, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil && text != "" {
		return t, invalid("a date is written as in 2030-12-31")
	}
	return t, nil
}
