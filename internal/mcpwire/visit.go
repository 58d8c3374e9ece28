package mcpwire

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	// settleTime is how long after its handshake a server may take to announce more tools.
	settleTime = 250 * time.Millisecond
	// maxRounds is how often the lists are read of a server that keeps announcing changes.
	maxRounds = 3
)

// visit is what one session showed.
type visit struct {
	*session
	manner   manner
	greeting jsontext.Value
	startup  time.Duration
	overSSE  bool

	readings []reading
	// skillsRead and appsRead start as the probe's.
	skillsRead, appsRead map[string]bool
}

// reading is what a method gave of one list. The apps have no kind.
type reading struct {
	card.List
	kind   card.Kind
	method string
	err    error
	// size counts the bytes that [reading.keep] added.
	size int
}

func (r reading) wasCutShort() bool {
	return errors.Is(r.err, context.DeadlineExceeded) || errors.Is(r.err, errHungUp)
}

func (v *visit) lostSession() bool {
	return slices.ContainsFunc(v.readings, func(r reading) bool { return errors.Is(r.err, ErrSessionGone) })
}

// entries returns what all readings gave of a kind.
func (v *visit) entries(kind card.Kind) (entries []jsontext.Value) {
	for _, r := range v.readings {
		if r.kind == kind {
			entries = append(entries, r.Items...)
		}
	}
	return entries
}

func (v *visit) read(ctx context.Context) {
	settled := time.Now()
	if v.mayAnnounceMore() {
		settled = settled.Add(settleTime)
	}
	for round := 1; ; round++ {
		for _, spec := range card.Lists {
			v.readings = append(v.readings, v.readList(ctx, spec))
		}
		failed := slices.ContainsFunc(v.readings, func(r reading) bool { return r.err != nil })
		if failed || round == maxRounds || !v.awaitChange(ctx, settled) {
			break
		}
	}
	v.readings = append(v.readings, v.readSkillTexts(ctx)...)
	v.readings = append(v.readings, v.readApps(ctx))
}

// mayAnnounceMore reports whether it is worth waiting for tools that a server adds once
// it knows its client. Only the rich session waits, since it is shown the most.
func (v *visit) mayAnnounceMore() bool {
	remote, isRemote := v.conn.(*httpConn)
	return v.manner == manner{MethodInitialize, rich} && (!isRemote || remote.hasSession()) &&
		string(rawjson.Find(v.greeting, "capabilities", "tools", "listChanged")) == "true"
}

// awaitChange reports whether the server has announced a change, or does so by a deadline.
func (v *visit) awaitChange(ctx context.Context, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if len(v.changed) == 0 {
		select {
		case <-v.changed:
			return true
		case <-ctx.Done():
			return false
		}
	}
	<-v.changed
	return true
}

func (v *visit) readList(ctx context.Context, spec card.ListSpec) reading {
	r, declared := reading{kind: spec.Kind, method: spec.Method}, spec.DeclaredIn(v.greeting)
	if !declared && spec.Kind != card.KindTool { // some hosts ask for tools whatever the server declares
		return r
	}
	r.List, r.err = Walk(spec, nil, func(params rawjson.Object) (jsontext.Value, error) { return v.call(ctx, spec.Method, params) })
	// A server without the method has none of these, unless it promised tools.
	if refusal, ok := errors.AsType[*jsonrpc.Error](r.err); ok && refusal.Code == jsonrpc.CodeMethodNotFound &&
		r.Items == nil && (!declared || spec.Kind != card.KindTool) {
		r.err = nil
	}
	return r
}
