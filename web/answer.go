package web

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"
)

// answer is what a handler has to say: a page, or where to go. It is whole before any of it is sent.
type answer struct {
	Status   int    `json:"status"`
	Location string `json:"location,omitempty"`
	Page     []byte `json:"page,omitempty"`
}

func (r *request) show(page templ.Component) error { return r.showWith(http.StatusOK, page) }

func (r *request) showWith(status int, page templ.Component) error {
	var out bytes.Buffer
	err := page.Render(r.ctx, &out)
	r.answer = answer{Status: status, Page: out.Bytes()}
	return err
}

func (r *request) redirect(to string) error {
	r.answer = answer{Status: http.StatusSeeOther, Location: to}
	return nil
}

// send sends the answer or, if the handler failed, why. A download has sent itself.
func (r *request) send(failed error) error {
	if r.http.Response().Committed {
		return nil
	}
	if failed != nil {
		if err := r.refuse(failed); err != nil {
			return err
		}
	}
	if r.answer.Location != "" {
		return r.http.Redirect(r.answer.Status, r.answer.Location)
	}
	return r.http.HTMLBlob(r.answer.Status, r.answer.Page)
}

// download sends a file as it is written.
func (r *request) download(name, contentType string, write func(io.Writer) error) error {
	header := r.http.Response().Header()
	header.Set(echo.HeaderContentType, contentType)
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	r.http.Response().WriteHeader(http.StatusOK)
	if write(r.http.Response()) != nil {
		panic(http.ErrAbortHandler) // so that half a file cannot pass for a whole one
	}
	return nil
}

// done redirects to a page of the scope after a form, naming one of the [notices]. If the
// person began on that page, it has their tab and filters again.
func (r *request) done(path, notice string) error {
	to := r.at(path)
	if back := r.back(); strings.HasPrefix(back, to+"?") {
		to = back
	}
	return r.redirect(withQuery(to, noticeKey, notice))
}

const (
	noticeKey = "done"
	// sessionEnded is the notice at which the pages' script brings back the form.
	sessionEnded = "session-ended"
)

type notice struct {
	tone tone
	text string
}

// notices are fixed, so that no link can make a page say something of its own.
var notices = map[string]notice{
	sessionEnded:         {caution, "You were not signed in when you sent that form, so nothing was done."},
	"dismissed":          {good, "Dismissed. It has left the queue, and hosts get the same answer as before."},
	"withdrawn":          {good, "Withdrawn."},
	"crawled":            {good, "The origin was crawled."},
	"crawl-has-problems": {caution, "The origin was crawled, and has the problems below."},
	"crawl-failed":       {bad, "The crawl failed."},
	"credential-stored":  {good, "The credential is stored, and the origin was crawled with it."},
	"credential-failed":  {bad, "The credential is stored, but the crawl with it failed."},
	"credential-removed": {good, "The credential is removed. The next crawl is anonymous."},
	"policy":             {good, "The policy is in force."},
	"signer-pinned":      {good, "The policy names the signer."},
	"device-revoked":     {good, "The device is revoked."},
	"enrollment-revoked": {good, "The key is revoked. Its devices stay."},
	"token-revoked":      {good, "The token is revoked."},
	"webhook-deleted":    {good, "The webhook is deleted."},
	"webhook-tested":     {plain, "A test message is queued, and goes out with the next try. Load this page again to see how it fared."},
	"named":              {good, "The name is saved. Hosts get it with the next export."},
	"base-path-is-off":   {good, "The registry URL is turned off."},
}

// returnWith answers a form with the page on which it began, under what came of it. That page's
// fields are filled from typed. If the page cannot be shown, the outcome is shown alone.
func (r *request) returnWith(status int, outcome templ.Component, typed url.Values) error {
	if e, page, found := r.findPage(r.back()); found {
		e.Request().PostForm = typed
		again := r.newRequest(e)
		again.ctx, again.outcome = r.ctx, outcome
		if again.run(page.show, page.who) == nil && again.answer.Page != nil {
			r.answer = answer{Status: status, Page: again.answer.Page}
			return nil
		}
	}
	r.outcome = outcome
	if status >= http.StatusBadRequest {
		return r.showWith(status, outcomePage(r, didNotWork))
	}
	return r.showWith(status, outcomePage(r, "Done"))
}

// showOutcome is [request.returnWith] for a form that was taken.
func (r *request) showOutcome(outcome templ.Component) error {
	return r.returnWith(http.StatusOK, outcome, nil)
}

// findPage returns the page at a URL of ours, with a request for it from the same browser.
func (r *request) findPage(address string) (e echo.Context, found page, ok bool) {
	target, err := url.ParseRequestURI(address)
	if err != nil {
		return nil, found, false
	}
	get := r.http.Request().Clone(r.ctx)
	get.Method, get.URL, get.Form, get.PostForm = http.MethodGet, target, nil, nil
	e = r.http.Echo().NewContext(get, r.http.Response())
	r.http.Echo().Router().Find(http.MethodGet, echo.GetPath(get), e)
	found, ok = r.pages[e.Path()]
	return e, found, ok
}
