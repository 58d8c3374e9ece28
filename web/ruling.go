package web

import (
	"net/http"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust"
)

// rulingPageData is a review with the form that answers it.
type rulingPageData struct {
	reviewData
	Form rulingForm
	// Alert says why the last attempt did nothing.
	Alert string
	// Checked means that the admin has just asked what the form's terms would do.
	Checked bool
}

func showReview(r *request) error {
	if form, _, err := r.readRulingForm(); err == nil { // a refused form has returned here
		return r.showFormAgain(form, failure.Invalid, "")
	}
	review, err := r.Registry.Reviews.Review(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	return r.showRulingPage(http.StatusOK, review, rulingPageData{Form: newRulingForm(review)})
}

func (r *request) showRulingPage(status int, review v1.Review, page rulingPageData) (err error) {
	if page.reviewData, err = r.reviewData(review); err != nil {
		return err
	}
	return r.showWith(status, reviewPage(r, page))
}

var errTicksContradict = invalid("some tools are unticked, so “Only the ticked tools” is now chosen. Check them and try again")

// answerReview sends the registry what the form holds, and leaves all checking to it.
func answerReview(r *request) error {
	form, contradicted, err := r.readRulingForm()
	if err != nil {
		return err
	}
	send, failed := r.approve, "Nothing was approved."
	switch r.field("action") {
	case "approve":
	case "check":
		send, failed = r.checkTerms, "The terms were not checked."
	case "reject":
		send, failed, contradicted = r.reject, "Nothing was rejected.", false // a rejection has no terms
	default:
		return errDamagedForm
	}
	err = errTicksContradict
	if !contradicted {
		err = send(form)
	}
	if refusal, ok := mistake(err); ok {
		return r.showFormAgain(form, refusal.Kind, failed+" "+inFormWords(refusal.Message))
	}
	return err
}

func (r *request) approve(form rulingForm) error {
	request, err := form.approval()
	if err != nil {
		return err
	}
	return r.showResult(r.Registry.Reviews.Approve(r.ctx, r.actor, r.org, request))
}

func (r *request) reject(form rulingForm) error {
	return r.showResult(r.Registry.Reviews.Reject(r.ctx, r.actor, r.org, v1.RejectionRequest{Reviewed: form.Reviewed, Note: form.Note, Reason: form.Reason}))
}

// checkTerms leaves the form bound to what it was, so that nothing which hosts have
// reported since can slip into an approval while the admin looks at the terms.
func (r *request) checkTerms(form rulingForm) error {
	preview, err := r.preview(form)
	if err != nil {
		return err
	}
	return r.showRulingPage(http.StatusOK, preview, rulingPageData{Form: form, Checked: true})
}

func (r *request) preview(form rulingForm) (v1.Review, error) {
	request, err := form.approval()
	if err != nil {
		return v1.Review{}, err
	}
	return r.Registry.Reviews.Preview(r.ctx, r.actor, r.org, request)
}

// showFormAgain answers a form that was refused. What the page says of an approval is
// true of the terms in its form; where those are not valid, it says nothing.
func (r *request) showFormAgain(form rulingForm, why failure.Kind, alert string) error {
	review, err := r.Registry.Reviews.Review(r.ctx, r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	if why == failure.Conflict {
		var replaced bool
		form, replaced = form.movedTo(review)
		if replaced {
			alert += " The form now has the terms that carry over from that ruling."
		}
	}
	preview, err := r.preview(form)
	switch refusal, refused := mistake(err); {
	case refused && refusal.Kind == failure.Conflict && why != failure.Conflict:
		// The form is stale too, which its first mistake kept the registry from saying.
		return r.showFormAgain(form, failure.Conflict, strings.TrimSpace(alert+" "+capitalised(refusal.Message)))
	case refused:
		preview = review
		preview.Remarks, preview.IfApproved = nil, v1.HostDecisions{}
	case err != nil:
		return err
	}
	return r.showRulingPage(why.HTTPStatus(), preview, rulingPageData{Form: form, Alert: alert})
}

func withdrawApproval(r *request) error {
	if r.confirmed() {
		return r.showResult(r.Registry.Reviews.Withdraw(r.ctx, r.actor, r.org, r.id(), v1.WithdrawalRequest{Note: r.field("note"), Reason: r.field("reason")}))
	}
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	return r.ask(question{
		Title: "Withdraw the approval of " + server.Name + "?", Consequence: "It is then not approved for " + r.org + " until an admin approves it again. No policy will.",
		Button: "Withdraw the approval", ReasonLabel: hostsSeeIt,
	}.affecting(server))
}

// showResult answers the form itself, with no redirect: only this request has the
// decision that followed the ruling, and sending the form again does no harm.
func (r *request) showResult(result v1.RulingResult, err error) error {
	if err != nil {
		return err
	}
	return r.show(resultPage(r, result))
}

// headlineOf names a ruling, and warns where hosts do not get what it suggests.
func headlineOf(result v1.RulingResult) (string, tone) {
	switch allowed := result.Hosts.Allowed; {
	case result.Outcome == trust.Rejected:
		return "Rejected.", plain
	case result.Outcome == trust.Withdrawn && allowed:
		return "Withdrawn, but that is not enough.", caution
	case result.Outcome == trust.Withdrawn:
		return "Withdrawn.", plain
	case result.Outcome == trust.Retired:
		return "The retirement is recorded.", plain
	case result.Hosts.Suffice():
		return "Approved.", good
	}
	return "The approval is recorded, but that is not enough.", caution
}
