package web

import (
	"fmt"
	"net/http"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/plural"
)

// reviewTicked shows the whole review of each server that was ticked in the queue, whose
// rows are too little to approve by. Its form binds to exactly these reviews.
func reviewTicked(r *request) error {
	serverIDs := r.form()["server"]
	if len(serverIDs) == 0 {
		return invalid("tick the servers to review first")
	} else if len(serverIDs) > pageSize {
		return errDamagedForm
	}
	reviews := make([]reviewData, len(serverIDs))
	for i, id := range serverIDs {
		review, err := r.Registry.Reviews.Review(r.ctx, r.actor, r.org, id)
		if err != nil {
			return err
		}
		if reviews[i], err = r.reviewData(review); err != nil {
			return err
		}
	}
	return r.show(bulkPage(r, reviews))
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
	} else if len(requests) == 0 {
		return invalid("no server was ticked, so none was approved")
	}
	for i := range requests {
		requests[i].Note = r.field("note")
	}
	results, err := r.Registry.Reviews.ApproveAll(r.ctx, r.actor, r.org, requests)
	if err != nil {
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
