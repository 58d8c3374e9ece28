package mcpwire

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// ErrRepeats is in the [ListError] for a list that has Repeats set.
var ErrRepeats = errors.New("its pages repeat entries, and so may skip others")

// gathered is one list, united over a probe's sessions.
type gathered struct {
	spec    card.ListSpec
	entries []jsontext.Value
	// Each of these is true if it is of any reading.
	ended, brokeOff, repeats, unreadable bool
}

func (g *gathered) list() card.List {
	ended := g.ended && !g.brokeOff
	return card.List{Items: g.entries, Whole: ended && !g.repeats, Repeats: ended && g.repeats, Unreadable: g.unreadable}
}

// gather adds a reading. Each is judged by its own failure, so that a 401 for one excuses no other.
func (p *probe) gather(r reading) {
	g := cmp.Or(p.lists[r.kind], &p.apps)
	err := cmp.Or(p.unite(g, r.Items), r.err)
	challenge := challengeIn(err)
	g.ended = g.ended || err == nil
	g.repeats = g.repeats || r.Repeats
	g.unreadable = g.unreadable || isUnreadable(err)
	// A list that is all behind sign-in takes nothing from what another session saw.
	g.brokeOff = g.brokeOff || err != nil && (challenge == nil || r.Items != nil)
	p.challenge = cmp.Or(p.challenge, challenge)
	if err == nil && r.Repeats {
		err = ErrRepeats
	}
	if err != nil && challenge == nil && (p.err == nil || errors.Is(p.err, ErrRepeats)) {
		p.err = &ListError{r.method, err}
	}
}

// unite appends the entries that a list does not have yet, within one budget for all lists.
func (p *probe) unite(g *gathered, entries []jsontext.Value) (err error) {
	if len(entries) == 0 || slices.EqualFunc(g.entries, entries, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }) {
		return nil
	}
	if g.entries != nil {
		entries, err = missingFrom(g.spec, g.entries, entries)
	}
	for _, entry := range entries {
		if p.size+len(entry) > maxListBytes {
			return &UnreadableError{errTooManyBytes}
		}
		p.size += len(entry)
		g.entries = append(g.entries, entry)
	}
	return err
}

// missingFrom returns the entries that are not among those held, each once.
func missingFrom(spec card.ListSpec, held, entries []jsontext.Value) ([]jsontext.Value, error) {
	all := newUnion(spec)
	if err := all.addAll(held); err != nil {
		return nil, err
	}
	distinct := len(all.entries)
	err := all.addAll(entries)
	return all.entries[distinct:], err
}
