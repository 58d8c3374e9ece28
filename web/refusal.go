package web

import (
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/web/session"
)

const didNotWork = "That did not work"

var errGone = failure.New(failure.NotFound, "it is no longer there")

func invalid(message string) error { return &failure.Error{Kind: failure.Invalid, Message: message} }

// mistake reports whether an error is one that the person can put right in the form.
func mistake(err error) (*failure.Error, bool) {
	refusal, ok := errors.AsType[*failure.Error](err)
	return refusal, ok && (refusal.Kind == failure.Invalid || refusal.Kind == failure.Conflict)
}

// explain returns what the person may be told of an error, and logs one that is our fault.
func (r *request) explain(err error) *failure.Error {
	refusal := failure.Explain(err)
	if refusal.Kind == failure.Internal {
		r.Logger.Error("page failed", "route", r.http.Path(), "error", err)
	}
	return refusal
}

// refuse answers a request that has no page to return to.
func (r *request) refuse(err error) error {
	refusal := r.explain(err)
	if refusal.Kind == failure.Unauthenticated {
		return r.askToSignIn()
	}
	if r.admit(inScope) != nil {
		r.org = "" // so that the page links to no organisation that is not the actor's
	}
	r.outcome = alert(refusal.Message)
	return r.showWith(refusal.Kind.HTTPStatus(), outcomePage(r, didNotWork))
}

// wayOut is where a page that only has an outcome leads.
func (r *request) wayOut() string {
	if r.isForm() {
		return r.back()
	}
	if above := r.pageAbove(); above != r.path() || r.http.QueryString() != "" {
		return above
	}
	if _, _, found := r.findPage(path.Dir(r.path())); found {
		return path.Dir(r.path())
	}
	return "/"
}

// answerStrays has a page answer a browser that reaches no handler, where the API would send JSON.
func (c *console) answerStrays(others echo.HTTPErrorHandler) echo.HTTPErrorHandler {
	return func(err error, e echo.Context) {
		_, isUnrouted := errors.AsType[*echo.HTTPError](err)
		if !wantsPage(e.Request()) || !isUnrouted && failure.Explain(err).Kind != failure.RateLimited {
			others(err, e)
			return
		}
		r := c.newRequest(e)
		if isUnrouted {
			err = r.findStray(err)
		}
		_ = r.send(err) // it fails only if the browser has gone
	}
}

func wantsPage(req *http.Request) bool {
	switch first, _, _ := strings.Cut(strings.TrimPrefix(req.URL.Path, "/"), "/"); "/" + first {
	case strings.TrimSuffix(orgPrefix, "/"), publicBase:
		return true
	case "/v1", "/v0.1":
		return false
	}
	return strings.Contains(req.Header.Get(echo.HeaderAccept), echo.MIMETextHTML)
}

// findStray leads from a form's address, or a page's with a slash at its end, to the page.
func (r *request) findStray(unrouted error) error {
	if below, inOrg := strings.CutPrefix(r.http.Request().URL.Path, orgPrefix); inOrg {
		r.org, _, _ = strings.Cut(below, "/")
	}
	if err := r.identify(); err != nil {
		return err
	}
	if above := r.pageAbove(); !r.isForm() && (errors.Is(unrouted, echo.ErrMethodNotAllowed) || above+"/" == r.path()) {
		return r.redirect(session.LocalPath(above))
	}
	return failure.New(failure.NotFound, "there is no page at this address")
}

// formWords pair the start of a message that names a field as the API does with what the
// console says in its place. The first that fits is used.
var formWords = [][2]string{
	{"expires_at must be in the future", "the expiry date must be after today, since it counts from the start of that day in UTC"},
	{"expires_at ", "the expiry date "},
	{"since must be before until", "the day under Since must not be after that under Until"},
	{"at must", "the day must"},
	{"name must", "the name must"},
	{"note must not be empty unless there is a reason", "say why, in the reason or in the note"},
	{"note must", "the note must"},
	{"reason must", "the reason must"},
	{"url must", "the URL must"},
	{"name exactly one of endpoint, origin, server_id, digest, signer and package", "say what to revoke"},
	{"a signer needs a repository, an owner_id or", "a signer needs a repository or"},
	{"endpoint: ", "the endpoint's URL: "},
	{"origin: ", "the origin: "},
	{"package: ", "the package URL: "},
	{"args: ", "the allowed arguments: "},
	{"env takes", "the allowed variables are"},
	{"each entry of values", "each of the allowed values"},
}

// inFormWords makes a sentence of a refusal, which names a field as the forms do.
func inFormWords(message string) string {
	for _, words := range formWords {
		if rest, found := strings.CutPrefix(message, words[0]); found {
			return capitalised(words[1] + rest)
		}
	}
	return capitalised(message)
}
