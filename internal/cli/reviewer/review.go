package reviewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/trust"
)

// Review is `carded review`.
type Review struct{ queueFlags }

// reviewTally is what a walk through the queue settled.
type reviewTally struct {
	Approved  int `json:"approved"`
	Rejected  int `json:"rejected"`
	Blocked   int `json:"blocked"`
	Dismissed int `json:"dismissed"`
}

// A walk takes an admin through the queue.
type walk struct {
	client *apiclient.OrgClient
	out    *terminal.Printer
	reviewTally
	// short counts the approvals that did not allow every host.
	short int
}

// An option is one answer to the question what to do with an item.
type option struct {
	// name is typed whole, or as its first letter.
	name string
	do   func() error
}

var (
	errQuit = errors.New("quit")
	// errUndecided has the question asked again.
	errUndecided = errors.New("undecided")
)

// Run fetches each review only when its turn comes, so that it is current.
func (c *Review) Run(ctx context.Context, out *terminal.Printer) error {
	if !out.Interactive() {
		return errors.New("review needs a terminal; a script can use `carded queue --json` and `carded approve --from`")
	}
	queue, err := c.Client().Queue(ctx, v1.QueueFilter{Kind: c.Kind, Brief: true})
	if err != nil {
		return err
	}
	w := walk{client: c.Client(), out: out.Dialogue()}
	for i := 0; i < len(queue.Items) && err == nil; i++ {
		item := queue.Items[i]
		w.out.Linef("== %d of %d: %s, asked for %s ==", i+1, len(queue.Items), item.Kind, plural.Count(int(item.Asked), "time"))
		if item.Server != nil {
			err = w.server(ctx, item.Server.ID)
		} else {
			err = w.wanted(ctx, item.QueueItem)
		}
		w.out.Linef("")
	}
	if errors.Is(err, errQuit) {
		err = nil
	}
	return cmp.Or(err, out.Result(c.JSONFlag, w.reviewTally, func() {
		if len(queue.Items) == 0 {
			out.Linef(emptyQueue)
			return
		}
		out.Linef("Of %s: %d approved, %d rejected, %d blocked, %d dismissed.%s", plural.Count(len(queue.Items), "item"), w.Approved, w.Rejected, w.Blocked, w.Dismissed, shortfall(w.short))
	}))
}

// server shows a server as it is now, and again if it changes before the answer.
func (w *walk) server(ctx context.Context, id string) error {
	review, err := w.client.Review(ctx, id)
	if err != nil {
		return err
	}
	if review.Kind == "" {
		w.out.Linef("%s no longer waits.", card.Quote(review.Server.Name))
		return nil
	}
	return w.rule(ctx, review)
}

func (w *walk) rule(ctx context.Context, review v1.Review) error {
	drawReview(w.out, review)
	w.out.Linef("")

	id := review.Server.ID
	err := w.choose(ctx,
		option{"approve", func() error { return w.approve(ctx, review.Approval()) }},
		option{"reject", func() error { return w.reject(ctx, review.Reviewed) }},
		option{"block", func() error { return w.block(ctx, trust.Target{ServerID: id}) }},
		option{"facts", func() error { return w.facts(ctx, review.Server) }},
	)
	if apiclient.HasStatus(err, http.StatusConflict) {
		w.out.Linef("Nothing was done: %v", err)
		w.out.Linef("")
		return w.server(ctx, id)
	}
	return err
}

func (w *walk) wanted(ctx context.Context, item v1.QueueItem) error {
	locator := *item.Wanted
	options := []option{{"dismiss", func() error { return w.dismiss(ctx, item.WantedAs()) }}}
	switch {
	case locator.HasHiddenPart():
		w.out.Wrapf("", "Hosts ask for %s, which is not listed. A part that looked like a secret is hidden, so `carded add` and `carded block` need the real address.", locator)
	case locator.Package == "":
		w.out.Wrapf("", "Hosts ask for %s, which is not listed. `carded add` lists a server for review.", locator)
	default:
		w.out.Wrapf("", "Hosts ask for %s, which no approval allows.", item.WantedAs())
		options = slices.Insert(options, 0, option{"list and review", func() error { return w.list(ctx, item) }})
	}
	if locator.Command == "" && !locator.HasHiddenPart() {
		options = append(options, option{"block", func() error { return w.block(ctx, trust.Target{Endpoint: locator.Endpoint, Package: locator.Package}) }})
	}
	return w.choose(ctx, options...)
}

// list makes a server of a wanted package, and goes on to its review.
func (w *walk) list(ctx context.Context, item v1.QueueItem) error {
	version, err := askRelease(ctx, w.out, item)
	if err != nil {
		return err
	}
	review, err := w.client.ListWanted(ctx, v1.WantedRequest{Launch: item.WantedAs().String(), Version: version})
	if err != nil {
		return err
	}
	return w.rule(ctx, review)
}

// choose asks until an option has been carried out. There is no default, so that
// a stray Enter settles nothing.
func (w *walk) choose(ctx context.Context, options ...option) error {
	options = append(options, option{"skip", func() error { return nil }}, option{"quit", func() error { return errQuit }})
	labels := make([]string, len(options))
	for i, o := range options {
		labels[i] = fmt.Sprintf("[%s]%s", o.name[:1], o.name[1:])
	}
	for {
		answer, err := w.out.Ask(ctx, strings.Join(labels, ", ")+"?")
		if err != nil {
			return err
		}
		i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(answer, o.name) || strings.EqualFold(answer, o.name[:1]) })
		if i < 0 {
			continue
		}
		if err := options[i].do(); apiclient.HasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
			w.out.Linef("Nothing was done: %v", err)
		} else if !errors.Is(err, errUndecided) {
			return err
		}
	}
}

// reason asks for the reason that an act needs. Without one the admin chooses again.
func (w *walk) reason(ctx context.Context, question string) (string, error) {
	reason, err := w.out.Ask(ctx, question)
	if err == nil && reason == "" {
		return "", errUndecided
	}
	return reason, err
}

func (w *walk) approve(ctx context.Context, request v1.ApprovalRequest) (err error) {
	request.Note, err = w.out.Ask(ctx, "Note (optional):")
	if err != nil {
		return err
	}
	result, err := w.client.Approve(ctx, request)
	if err != nil {
		return err
	}
	w.Approved++
	if fallsShort(result) {
		w.short++
	}
	drawResult(w.out, result)
	return nil
}

func (w *walk) reject(ctx context.Context, reviewed v1.Reviewed) error {
	reason, err := w.reason(ctx, "Why? Hosts see it:")
	if err != nil {
		return err
	}
	result, err := w.client.Reject(ctx, v1.RejectionRequest{Reviewed: reviewed, Reason: reason})
	if err != nil {
		return err
	}
	w.Rejected++
	drawResult(w.out, result)
	return nil
}

func (w *walk) block(ctx context.Context, target trust.Target) error {
	reason, err := w.reason(ctx, "Why? Hosts see it:")
	if err != nil {
		return err
	}
	block, err := w.client.Block(ctx, v1.RevocationRequest{Target: target, Reason: reason})
	if err != nil {
		return err
	}
	w.Blocked++
	present.Revocation(w.out, "Blocked", block)
	return nil
}

func (w *walk) dismiss(ctx context.Context, locator trust.Locator) error {
	note, err := w.reason(ctx, "Why?")
	if err != nil {
		return err
	}
	if _, err := w.client.Dismiss(ctx, v1.DismissalRequest{Locator: locator, Note: note}); err != nil {
		return err
	}
	w.Dismissed++
	drawDismissal(w.out, locator)
	return nil
}

func (w *walk) facts(ctx context.Context, server *v1.Server) error {
	facts, err := factsOf(ctx, w.client, *server)
	if err != nil {
		return err
	}
	drawFacts(w.out, facts)
	return errUndecided
}
