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
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/present"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/trust"
)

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
	client *remote.Flags
	out    *terminal.Printer
	reviewTally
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

func (c *Review) Run(ctx context.Context, out *terminal.Printer) error {
	if !out.Interactive() {
		return errors.New("review needs a terminal; a script can use `carded queue --json` and `carded approve --from`")
	}
	queue, err := c.queue(ctx)
	if err != nil {
		return err
	}
	w := walk{client: &c.Flags, out: out.Dialogue()}
	for i := 0; i < len(queue.Items) && err == nil; i++ {
		item := queue.Items[i]
		w.out.Linef("== %d of %d: %s, asked for %s ==", i+1, len(queue.Items), item.Kind, terminal.Count(int(item.Asked), "time"))
		if item.Server != nil {
			err = w.server(ctx, item.Server.ID)
		} else {
			err = w.wanted(ctx, *item.Wanted)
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
		out.Linef("Of %s: %d approved, %d rejected, %d blocked, %d dismissed.", terminal.Count(len(queue.Items), "item"), w.Approved, w.Rejected, w.Blocked, w.Dismissed)
	}))
}

// server shows a server as it is now, and again if it changes before the answer.
func (w *walk) server(ctx context.Context, id string) error {
	item, err := fetchReview(ctx, w.client, id)
	if err != nil {
		return err
	}
	if item.Kind == "" {
		w.out.Linef("%s no longer waits.", item.Server.Name)
		return nil
	}
	draft, err := draftApproval(ctx, w.client, candidate{item, item.Reviewed}, termFlags{})
	if err != nil {
		return err
	}
	printItem(w.out, item)
	w.out.Linef("")
	w.out.Lines("", draft.preview())

	err = w.choose(ctx,
		option{"approve", func() error { return w.approve(ctx, draft) }},
		option{"reject", func() error { return w.reject(ctx, item.Reviewed) }},
		option{"block", func() error { return w.block(ctx, trust.Target{ServerID: id}) }},
		option{"facts", func() error { return w.facts(ctx, item.Server) }},
	)
	if apiclient.HasStatus(err, http.StatusConflict) {
		w.out.Linef("Nothing was done: %v", err)
		w.out.Linef("")
		return w.server(ctx, id)
	}
	return err
}

func (w *walk) wanted(ctx context.Context, locator trust.Locator) error {
	w.out.Linef("Hosts ask for %s, which is not listed. `carded add` lists a server for review.", locator)
	options := []option{{"dismiss", func() error { return w.dismiss(ctx, locator) }}}
	if locator.Command == "" {
		options = append(options, option{"block", func() error { return w.block(ctx, trust.Target{Endpoint: locator.Endpoint, Package: locator.Package}) }})
	}
	return w.choose(ctx, options...)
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

func (w *walk) approve(ctx context.Context, draft approvalDraft) (err error) {
	draft.request.Note, err = w.out.Ask(ctx, "Note (optional):")
	if err != nil {
		return err
	}
	draft.remarks = nil // the preview has made them
	approval, err := approve(ctx, w.client, draft)
	if err != nil {
		return err
	}
	w.Approved++
	printVerdict(w.out, approval)
	return nil
}

func (w *walk) reject(ctx context.Context, seen v1.Reviewed) error {
	note, err := w.reason(ctx, "Why? Hosts see it:")
	if err != nil {
		return err
	}
	rejection, err := reject(ctx, w.client, seen, note)
	if err != nil {
		return err
	}
	w.Rejected++
	printVerdict(w.out, rejection)
	return nil
}

func (w *walk) block(ctx context.Context, target trust.Target) error {
	reason, err := w.reason(ctx, "Why? Hosts see it:")
	if err != nil {
		return err
	}
	block, err := w.client.Client().Block(ctx, v1.RevocationRequest{Target: target, Reason: reason})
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
	if err := dismiss(ctx, w.client, locator, note); err != nil {
		return err
	}
	w.Dismissed++
	printDismissed(w.out, locator)
	return nil
}

func (w *walk) facts(ctx context.Context, server *v1.Server) error {
	facts, err := fetchFacts(ctx, w.client, server)
	if err != nil {
		return err
	}
	printFacts(w.out, facts)
	return errUndecided
}
