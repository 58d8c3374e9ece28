package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry"
	"github.com/carded-mcp/carded/trust"
)

func queue(r *request) error { return r.showQueue(http.StatusOK, nil) }

func (r *request) showQueue(status int, refused []registry.ApprovalResult) error {
	list, err := r.Registry.Queue(r.ctx, r.actor, r.org, registry.QueueKind(r.query("kind")), r.page())
	if err != nil {
		return err
	}
	return r.showWith(status, queuePage(r, list, refused))
}

// growthOf returns all that approving an item would newly consent to.
func growthOf(item registry.QueueItem) card.Changes {
	return slices.DeleteFunc(slices.Concat(item.Server.Changes, item.ReportedChanges), func(c card.Change) bool { return c.Effect != card.Expands })
}

// whyHeld explains an item that waits although it has not grown.
func whyHeld(item registry.QueueItem) string {
	if item.Server.Decision != trust.Allow {
		return item.Server.Reasons[0].Message
	}
	if item.Unmet != "" {
		return "A host was refused, for the reason `" + item.Unmet + "`."
	}
	return "Hosts reported what the server already shows."
}

// toolsOf returns the tools that an approval of the item can name.
func toolsOf(item registry.QueueItem) []card.ToolSummary {
	return card.JoinTools(item.Server.Tools, item.ReviewedTools, reportedFacts(item).Tools())
}

func reportedFacts(item registry.QueueItem) card.Facts {
	facts := make(card.Facts, len(item.Reported))
	for i, reported := range item.Reported {
		facts[i] = reported.Fact
	}
	return card.Union(facts)
}

// carriedTerms are those of the last approval, which a new one starts from.
func carriedTerms(item registry.QueueItem) trust.Terms {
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
	var way trust.Way
	if json.Unmarshal([]byte(r.field("wanted")), &way) != nil {
		return errDamagedForm
	}
	if !r.confirmed() {
		return r.ask(question{
			Title: "Dismiss " + way.String() + "?", Consequence: "It leaves the queue for as long as hosts go on asking for it. They are denied it as before.",
			Button: "Dismiss", NoteLabel: "Why", NoteRequired: true, Back: r.at("/queue"),
		})
	}
	if err := r.Registry.Dismiss(r.ctx, r.actor, r.org, registry.DismissalRequest{Way: way, Note: r.field("note")}); err != nil {
		return err
	}
	return r.done("/queue", "dismissed")
}

func wayField(way *trust.Way) string {
	encoded, _ := json.Marshal(way) // strings always encode
	return string(encoded)
}

// addURL leads to the form that adds what hosts asked for.
func (r *request) addURL(way *trust.Way) string {
	if way.Endpoint != "" {
		return withQuery(r.at("/add"), "target", way.Endpoint)
	}
	return withQuery(r.at("/add"), "target", way.String(), "kind", "local")
}
