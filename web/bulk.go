package web

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// approveSelected approves the servers that were ticked in the queue. Their rows
// are only summaries, so it first shows all that the approvals would cover. If any
// of the servers has changed meanwhile, it approves none.
func approveSelected(r *request) error {
	fields := r.form()["shown"]
	if len(fields) == 0 {
		return invalid("tick the servers to approve first")
	} else if len(fields) > pageSize {
		return errDamagedForm
	}
	var (
		requests []v1.ApprovalRequest
		details  []templ.Component
		stale    []v1.ApprovalResult
	)
	for _, field := range fields {
		page, err := readShown(field)
		if err != nil {
			return err
		}
		data, err := r.reviewOf(page.ServerID)
		if err != nil {
			return err
		}
		if err := page.stillHolds(data.Review); err != nil {
			stale = append(stale, v1.ApprovalResult{ServerID: page.ServerID, Error: err.Error() + ". Nothing was approved"})
		}
		requests = append(requests, v1.ApprovalRequest{Reviewed: page.Reviewed, Terms: page.Terms, Note: r.field("note")})
		details = append(details, r.coveredBy(data))
	}
	if len(stale) > 0 {
		return r.showQueue(http.StatusConflict, stale)
	}
	if !r.confirmed() {
		return r.ask(question{
			Title:       "Approve " + count(len(requests), "server") + "?",
			Consequence: "The hosts of " + r.org + " may then use what is shown here. The limits of an earlier approval stay, so one that named its tools gains no new tool.",
			Button:      "Approve", NoteLabel: "Note", Details: templ.Join(details...), Back: r.at("/queue"),
		})
	}
	results, err := r.Registry.Reviews.ApproveAll(r.ctx, r.actor, r.org, requests)
	if err != nil {
		return err
	}
	if refused := slices.DeleteFunc(results, func(result v1.ApprovalResult) bool { return result.Error == "" }); len(refused) > 0 {
		return r.showQueue(http.StatusConflict, refused)
	}
	return r.done("/queue", "approved")
}

// coveredBy shows what a server's review page does, without its form.
func (r *request) coveredBy(data reviewData) templ.Component {
	parts := []templ.Component{serverName(*data.Server, r.at("/servers/"+data.Server.ID+"/review")), changeList(data.Since), changeList(data.Seen)}
	if data.Server.Approval == nil {
		parts = append(parts, consentScreen(r, data.Surface))
	}
	return templ.Join(parts...)
}
