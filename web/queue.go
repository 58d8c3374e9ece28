package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

func queue(r *request) error { return r.showQueue(http.StatusOK, nil) }

func (r *request) showQueue(status int, refused []v1.ApprovalResult) error {
	list, err := r.Registry.Reviews.Queue(r.ctx, r.actor, r.org, v1.QueueFilter{Kind: v1.QueueKind(r.query("kind"))}, r.page())
	if err != nil {
		return err
	}
	return r.showWith(status, queuePage(r, list, refused))
}

// growthOf returns all that approving an item would newly consent to.
func growthOf(item v1.Review) card.Changes {
	return slices.DeleteFunc(slices.Concat(item.Server.Changes, item.ReportedChanges), func(c card.Change) bool { return c.Effect != card.Expands })
}

// whyHeld explains an item that waits although it has not grown.
func whyHeld(item v1.Review) string {
	if item.Server.Decision != trust.Allow {
		return item.Server.Reasons[0].Message
	}
	if item.Unmet != "" {
		return "A host was refused, for the reason `" + item.Unmet + "`."
	}
	return "Hosts reported what the server already shows."
}

// toolsOf returns the tools that an approval of the item can name.
func toolsOf(item v1.Review) []card.ToolSummary {
	return card.JoinTools(item.Server.Tools, item.ReviewedTools, reportedFacts(item).Tools())
}

func reportedFacts(item v1.Review) card.Facts {
	facts := make(card.Facts, len(item.Reported))
	for i, reported := range item.Reported {
		facts[i] = reported.Fact
	}
	return card.Union(facts)
}

// carriedTerms are those of the last approval, which a new one starts from.
func carriedTerms(item v1.Review) trust.Terms {
	if item.Server.Approval == nil {
		return trust.Terms{}
	}
	var names []string
	for _, tool := range toolsOf(item) {
		names = append(names, tool.Name)
	}
	return item.Server.Approval.Carried(names, time.Now())
}

func dismiss(r *request) error {
	var locator trust.Locator
	if json.Unmarshal([]byte(r.field("wanted")), &locator) != nil {
		return errDamagedForm
	}
	if !r.confirmed() {
		return r.ask(question{
			Title: "Dismiss " + locator.String() + "?", Consequence: "It leaves the queue for as long as hosts go on asking for it. They are denied it as before.",
			Button: "Dismiss", NoteLabel: "Why", NoteRequired: true, Back: r.at("/queue"),
		})
	}
	if err := r.Registry.Reviews.Dismiss(r.ctx, r.actor, r.org, v1.DismissalRequest{Locator: locator, Note: r.field("note")}); err != nil {
		return err
	}
	return r.done("/queue", "dismissed")
}

func wayField(locator *trust.Locator) string {
	encoded, _ := json.Marshal(locator) // strings always encode
	return string(encoded)
}

// addURL leads to the form that adds what hosts asked for.
func (r *request) addURL(locator *trust.Locator) string {
	if locator.Endpoint != "" {
		return withQuery(r.at("/add"), "target", locator.Endpoint)
	}
	return withQuery(r.at("/add"), "target", locator.String(), "kind", "local")
}
