package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

type reviewCmd struct{ queueFlags }

// reviewTally is what a walk through the queue settled.
type reviewTally struct {
	Approved  int `json:"approved"`
	Rejected  int `json:"rejected"`
	Blocked   int `json:"blocked"`
	Dismissed int `json:"dismissed"`
}

// A walk takes an admin through the queue.
type walk struct {
	client *clientFlags
	out    *printer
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

func (c *reviewCmd) Run(ctx context.Context, out *printer) error {
	if !out.interactive() {
		return errors.New("review needs a terminal; a script can use `carded queue --json` and `carded approve --from`")
	}
	queue, err := c.queue(ctx)
	if err != nil {
		return err
	}
	w := walk{client: &c.clientFlags, out: out.dialogue()}
	for i := 0; i < len(queue.Items) && err == nil; i++ {
		item := queue.Items[i]
		w.out.linef("== %d of %d: %s, asked for %s ==", i+1, len(queue.Items), item.Kind, count(int(item.Asked), "time"))
		if item.Server != nil {
			err = w.server(ctx, item.Server.ID)
		} else {
			err = w.wanted(ctx, *item.Wanted)
		}
		w.out.linef("")
	}
	if errors.Is(err, errQuit) {
		err = nil
	}
	return cmp.Or(err, out.result(c.jsonFlag, w.reviewTally, func() {
		if len(queue.Items) == 0 {
			out.linef(emptyQueue)
			return
		}
		out.linef("Of %s: %d approved, %d rejected, %d blocked, %d dismissed.", count(len(queue.Items), "item"), w.Approved, w.Rejected, w.Blocked, w.Dismissed)
	}))
}

// server shows a server as it is now, and again if it changes before the answer.
func (w *walk) server(ctx context.Context, id string) error {
	item, err := w.client.review(ctx, id)
	if err != nil {
		return err
	}
	if item.Kind == "" {
		w.out.linef("%s no longer waits.", item.Server.Name)
		return nil
	}
	draft, err := w.client.draft(ctx, candidate{item, item.Shown()}, termFlags{})
	if err != nil {
		return err
	}
	w.out.item(item)
	w.out.linef("")
	w.out.lines("", draft.preview())

	err = w.choose(ctx,
		option{"approve", func() error { return w.approve(ctx, draft) }},
		option{"reject", func() error { return w.reject(ctx, item.Shown()) }},
		option{"block", func() error { return w.block(ctx, trust.Target{ServerID: id}) }},
		option{"facts", func() error { return w.facts(ctx, item.Server) }},
	)
	if isRefusal(err, http.StatusConflict) {
		w.out.linef("Nothing was done: %v", err)
		w.out.linef("")
		return w.server(ctx, id)
	}
	return err
}

func (w *walk) wanted(ctx context.Context, locator trust.Locator) error {
	w.out.linef("Hosts ask for %s, which is not listed. `carded add` lists a server for review.", locator)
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
		answer, err := w.out.ask(ctx, strings.Join(labels, ", ")+"?")
		if err != nil {
			return err
		}
		i := slices.IndexFunc(options, func(o option) bool { return strings.EqualFold(answer, o.name) || strings.EqualFold(answer, o.name[:1]) })
		if i < 0 {
			continue
		}
		if err := options[i].do(); isRefusal(err, http.StatusBadRequest, http.StatusNotFound) {
			w.out.linef("Nothing was done: %v", err)
		} else if !errors.Is(err, errUndecided) {
			return err
		}
	}
}

// reason asks for the reason that an act needs. Without one the admin chooses again.
func (w *walk) reason(ctx context.Context, question string) (string, error) {
	reason, err := w.out.ask(ctx, question)
	if err == nil && reason == "" {
		return "", errUndecided
	}
	return reason, err
}

func (w *walk) approve(ctx context.Context, draft approvalDraft) (err error) {
	if draft.request.Note, err = w.out.ask(ctx, "Note (optional):"); err != nil {
		return err
	}
	draft.remarks = nil // the preview has made them
	approval, err := w.client.approve(ctx, draft)
	if err != nil {
		return err
	}
	w.Approved++
	w.out.verdict(approval)
	return nil
}

func (w *walk) reject(ctx context.Context, seen v1.Reviewed) error {
	note, err := w.reason(ctx, "Why? Hosts see it:")
	if err != nil {
		return err
	}
	rejection, err := w.client.reject(ctx, seen, note)
	if err != nil {
		return err
	}
	w.Rejected++
	w.out.verdict(rejection)
	return nil
}

func (w *walk) block(ctx context.Context, target trust.Target) error {
	reason, err := w.reason(ctx, "Why? Hosts see it:")
	if err != nil {
		return err
	}
	block, err := w.client.block(ctx, v1.RevocationRequest{Target: target, Reason: reason})
	if err != nil {
		return err
	}
	w.Blocked++
	w.out.revocation("Blocked", block)
	return nil
}

func (w *walk) dismiss(ctx context.Context, locator trust.Locator) error {
	note, err := w.reason(ctx, "Why?")
	if err != nil {
		return err
	}
	if err := w.client.dismiss(ctx, locator, note); err != nil {
		return err
	}
	w.Dismissed++
	w.out.dismissed(locator)
	return nil
}

func (w *walk) facts(ctx context.Context, server *v1.Server) error {
	facts, err := w.client.facts(ctx, server)
	if err != nil {
		return err
	}
	w.out.facts(facts)
	return errUndecided
}
