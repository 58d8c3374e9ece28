package web

import (
	"net/url"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/trust"
)

func queue(r *request) error {
	list, err := r.Registry.Reviews.Queue(r.ctx, r.actor, r.org, v1.QueueFilter{Kind: v1.QueueKind(r.query("kind")), Brief: true}, r.page())
	if err != nil {
		return err
	}
	return r.show(queuePage(r, list))
}

// growthOf returns an item's changes that need an approval, gravest first.
func growthOf(item v1.QueueItem) card.Changes {
	all := slices.Concat(item.Server.Changes, item.ReportedChanges)
	return slices.DeleteFunc(all, func(c card.Change) bool { return c.Effect != card.Expands }).Sorted()
}

// talliesOf counts changes by their sort, and then the more that the registry left out.
func talliesOf(changes card.Changes, more int) []card.Tally {
	tallies := changes.Tallies()
	if more > 0 {
		tallies = append(tallies, card.Tally{Label: "and " + plural.Count(more, "more change")})
	}
	return tallies
}

// whyHeld explains an item that waits although it has not grown.
func whyHeld(item v1.QueueItem) string {
	if item.Server.Decision != trust.Allow {
		return item.Server.Reasons[0].Message
	}
	if item.Unmet != "" {
		return "A host was refused, for the reason `" + item.Unmet + "`."
	}
	return "Hosts reported what the server already shows."
}

func dismiss(r *request) error {
	locator, err := decodeField[trust.Locator](r.field("wanted"))
	if err != nil {
		return err
	}
	if !r.confirmed() {
		return r.ask(question{
			Title: "Dismiss " + locator.String() + "?", Consequence: "It leaves the queue for as long as hosts go on asking for it. They get the same answer as before.",
			Button: "Dismiss", NoteLabel: whyInPrivate, NoteRequired: true,
		})
	}
	if err := r.Registry.Reviews.Dismiss(r.ctx, r.actor, r.org, v1.DismissalRequest{Locator: locator, Note: r.field("note")}); err != nil {
		return err
	}
	return r.done("/queue", "dismissed")
}

// addURL leads to the form that adds what hosts asked for.
func (r *request) addURL(locator *trust.Locator) string {
	if locator.Endpoint != "" {
		return withQuery(r.at("/add"), "target", locator.Endpoint)
	}
	return withQuery(r.at("/add"), "target", locator.String(), "kind", "local")
}

// queueURL leads back to the tab of the queue from which a review was opened.
func (r *request) queueURL() string {
	_, rawQuery, _ := strings.Cut(r.back(), "?")
	query, _ := url.ParseQuery(rawQuery) // what cannot be read names no tab
	return withQuery(r.at("/queue"), "kind", query.Get("kind"))
}
