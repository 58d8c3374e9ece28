package web

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/registry/failure"
)

// Every form has these fields.
const (
	formTokenKey = "form_token"
	formIDKey    = "form_id"
	backKey      = "back"
)

var (
	errDamagedForm    = invalid("the form is damaged")
	errEarlierSession = failure.New(failure.Forbidden, "you have signed in again since that page was loaded, so nothing was done: check the form, and send it again")
)

func (r *request) form() url.Values { return r.http.Request().PostForm }

// field returns a form's value without the white space around it. On the page to which
// a mistake returns, it is what was typed.
func (r *request) field(name string) string { return strings.TrimSpace(r.form().Get(name)) }

// fieldOr is [request.field] for one that starts with a value.
func (r *request) fieldOr(name, initial string) string {
	if r.form().Has(name) {
		return r.form().Get(name)
	}
	return initial
}

// isTicked is [request.fieldOr] for a box, which a browser leaves out unless it is ticked.
func (r *request) isTicked(name, value string, initially bool) bool {
	if len(r.form()) == 0 {
		return initially
	}
	return slices.Contains(r.form()[name], value)
}

func (r *request) formToken() string { return r.sessions.FormToken(r.http) }

// isOwnForm reports whether a form is from a page of this session. Signing in uses no session's
// rights, and its form is from before the session if it is sent twice.
func (r *request) isOwnForm() bool {
	return r.actor.Role == "" || r.path() == signInPath || subtle.ConstantTimeCompare([]byte(r.field(formTokenKey)), []byte(r.formToken())) == 1
}

// takeForm handles a form from one of our pages. If that is refused, the person gets it back.
func (r *request) takeForm(handle handler) error {
	err, isOwn := errEarlierSession, r.isOwnForm()
	if isOwn {
		err = r.actOnce(handle)
	}
	if err == nil {
		return nil
	}
	refusal := r.explain(err)
	if refusal.Kind == failure.Unauthenticated {
		return err
	}
	status, outcome := refusal.Kind.HTTPStatus(), alert(refusal.Message)
	if r.confirmed() && r.questions[r.http.Path()] && (!isOwn || refusal.Kind == failure.Invalid) {
		r.form().Del(confirmedKey)
		r.outcome = outcome
		if handle(r) == nil { // it asks its question again
			r.answer.Status = status
			return nil
		}
	}
	return r.returnWith(status, outcome, r.form())
}

// actOnce gives a form that has acted before the answer that it got then. Strangers' forms
// are not kept, so each of those must bear repeating.
func (r *request) actOnce(handle handler) (failed error) {
	if r.actor.Role == "" || r.field(formIDKey) == "" {
		return handle(r)
	}
	earlier, err := r.Registry.Answers.Do(r.ctx, r.path()+"?"+r.form().Encode(), func() []byte {
		if failed = handle(r); failed != nil || r.repeatable || r.answer.Status >= http.StatusBadRequest {
			return nil
		}
		kept, _ := json.Marshal(r.answer.asRepeat()) // it is a number and bytes
		return kept
	})
	if earlier != nil {
		return json.Unmarshal(earlier, &r.answer)
	}
	return cmp.Or(err, failed)
}

const (
	repeatKey    = "again"
	repeatNotice = `<p class="banner plain" role="status">This form was sent more than once, and acted only the first time. Here is what came of it then.</p>`
	// repeatPlace is where a page has room for that. Others' text is escaped, so it cannot have one.
	repeatPlace = "<!--again-->"
)

// asRepeat returns an answer that says that it is an old one.
func (a answer) asRepeat() answer {
	if a.Location != "" {
		a.Location = withQuery(a.Location, repeatKey, "yes")
	}
	a.Page = bytes.Replace(a.Page, []byte(repeatPlace), []byte(repeatNotice), 1)
	return a
}

func (r *request) repeatBanner() templ.Component {
	if r.query(repeatKey) != "" {
		return templ.Raw(repeatNotice)
	}
	return templ.Raw(repeatPlace)
}

// repeatable marks a handler that changes nothing, or whose act the registry itself does only once.
func repeatable(handle handler) handler {
	return func(r *request) error {
		r.repeatable = true
		return handle(r)
	}
}

// day reads a date from a form, or gives the zero time for none.
func day(text string) (time.Time, error) {
	t, err := time.Parse(time.DateOnly, text)
	if err != nil && text != "" {
		return t, invalid("a date is written as in 2030-12-31")
	}
	return t, nil
}
