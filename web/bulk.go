package web

import (
	"fmt"
	"net/http"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/registry/failure"
)

// reviewTicked shows the whole review of each server that was ticked in the queue, whose
// rows are too little to approve by. Its form binds to exactly these reviews.
func reviewTicked(r *request) error { return r.showTicked(http.StatusOK) }

func (r *request) showTicked(status int) error {
	serverIDs := r.form()["server"]
	if len(serverIDs) == 0 {
		return invalid("tick the servers to review first")
	} else if len(serverIDs) > pageSize {
		return errDamagedForm
	}
	var reviews []reviewData
	var failed error
	for _, id := range serverIDs {
		review, err := r.Registry.Reviews.Review(r.ctx, r.actor, r.org, id)
		if err != nil && failure.Explain(err).Kind == failure.NotFound {
			failed = err
			continue
		} else if err != nil {
			return err
		}
		data, err := r.reviewData(review)
		if err != nil {
			return err
		}
		reviews = append(reviews, data)
	}
	if len(reviews) == 0 {
		return failed
	}
	return r.showWith(status, bulkPage(r, reviews, len(serverIDs)-len(reviews)))
}

// staysTicked reports whether a server's box is ticked. After a mistake it is if it was, and the review is the same.
func (r *request) staysTicked(review reviewData) bool {
	approval, _ := encodeField(review.Approval()) // the page's own field reports a failure
	return !r.form().Has("note") || r.field("afresh") != "" || slices.Contains(r.form()["approval"], approval)
}

// bulkResult is what came of each server that [reviewTicked] showed.
type bulkResult struct {
	Approved []v1.RulingResult
	LeftOut  []v1.ApprovalResult
}

func (b bulkResult) title() string {
	recorded := plural.Count(len(b.Approved), "approval") + " recorded"
	if len(b.LeftOut) == 0 {
		return recorded
	}
	return fmt.Sprintf("%s, %d left out", recorded, len(b.LeftOut))
}

// approveTicked approves each server on its own, so one that has changed holds up no other.
func approveTicked(r *request) error {
	requests, err := decodeFields[v1.ApprovalRequest](r.form()["approval"])
	if err != nil || max(len(requests), len(r.form()["server"])) > pageSize {
		return errDamagedForm
	}
	for i := range requests {
		requests[i].Note = r.field("note")
	}
	var results []v1.ApprovalResult
	if len(requests) == 0 {
		err = invalid("no server was ticked, so none was approved")
	} else if err = failure.CheckText("note", r.field("note"), false); err == nil {
		results, err = r.Registry.Reviews.ApproveAll(r.ctx, r.actor, r.org, requests)
	}
	if refusal, ok := mistake(err); ok {
		r.outcome = alert(refusal.Message)
		return r.showTicked(refusal.Kind.HTTPStatus())
	} else if err != nil {
		return err
	}
	var all bulkResult
	status := http.StatusOK
	for _, result := range results {
		if result.Approval != nil {
			all.Approved = append(all.Approved, *result.Approval)
		} else {
			all.LeftOut, status = append(all.LeftOut, result), http.StatusConflict
		}
	}
	for _, id := range r.form()["server"] {
		if !slices.ContainsFunc(requests, func(request v1.ApprovalRequest) bool { return request.ServerID == id }) {
			all.LeftOut = append(all.LeftOut, v1.ApprovalResult{ServerID: id, Error: "you unticked it"})
		}
	}
	return r.showWith(status, bulkResultPage(r, all))
}

func allRoutine(reviews []reviewData) bool {
	return !slices.ContainsFunc(reviews, func(d reviewData) bool { return !d.isRoutine() })
}
