package mcpwire

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	// MaxPages ends a list that never does.
	MaxPages = 1000
	// maxListBytes leaves room for the greetings in a document of the largest size.
	maxListBytes = card.MaxDocumentBytes - 1<<20
	// maxWalks is how often a list is read whose pages repeat entries.
	maxWalks = 4
)

var errTooManyBytes = fmt.Errorf("it is larger than %d MiB", maxListBytes>>20)

// Ask sends a list's method with some parameters, and returns the result. The error for
// a response that has one must wrap [Message.Err], which tells a refusal from an outage.
type Ask func(params rawjson.Object) (jsontext.Value, error)

// Walk reads all the pages of a list. It adds the cursor to params, which may be nil.
//
// Pages that repeat an entry may have skipped another, so such a list is read a few times
// and united. It is whole if one walk repeats nothing, or once as many distinct entries
// are known as a walk was long. Otherwise it comes back with Repeats set, and no error.
// With an error come the entries that were read before it.
func Walk(spec card.ListSpec, params rawjson.Object, ask Ask) (card.List, error) {
	var (
		list    card.List
		err     error
		longest int
	)
	all := newUnion(spec)
	for range maxWalks {
		w := walk{all: all, names: map[string]bool{}, pageOf: map[card.Fingerprint]int{}}
		if err = w.run(params, ask); err != nil {
			break
		}
		longest = max(longest, w.length)
		list.Whole = !w.repeats || len(all.entries) >= longest
		list.Repeats = !list.Whole
		if list.Whole {
			break
		}
	}
	list.Items, list.Unreadable = all.entries, isUnreadable(err)
	return list, err
}

func isUnreadable(err error) bool {
	_, unreadable := errors.AsType[*UnreadableError](err)
	_, malformed := errors.AsType[*MessageError](err)
	return unreadable || malformed || errors.Is(err, errNotMCP)
}

// walk is one pass through a list's pages.
type walk struct {
	all   *union
	names map[string]bool
	// pageOf has the last page on which each entry was.
	pageOf map[card.Fingerprint]int
	// pastEmpty means that the empty cursor was followed. The protocol makes that a real
	// cursor, but many servers mean the end by it, and start again if they are sent it.
	pastEmpty bool
	length    int
	repeats   bool
}

func (w *walk) run(params rawjson.Object, ask Ask) error {
	followed, size := map[string]bool{}, 0
	for number := 1; number <= MaxPages; number++ {
		result, err := ask(params)
		if isEmptyText(params.Get("cursor")) && IsRefusal(err) {
			return nil
		} else if err != nil {
			return err
		}
		size += len(result)
		if size > maxListBytes {
			return &UnreadableError{errTooManyBytes}
		}
		page, err := ReadPage(result, w.all.spec.Field)
		if err != nil {
			return err
		}
		if page.Cursor == nil && w.all.entries == nil && number == 1 {
			w.all.entries = page.Entries // the usual list, whose entries need no comparing
			return nil
		}
		advanced, err := w.take(page.Entries, number)
		circles := followed[Key(page.Cursor)] && !advanced
		switch {
		case err != nil, page.Cursor == nil, circles && w.pastEmpty:
			return err
		case circles:
			return &UnreadableError{errors.New("the pages go round in a circle")}
		}
		followed[Key(page.Cursor)] = true
		w.pastEmpty = w.pastEmpty || isEmptyText(page.Cursor)
		params = params.With("cursor", page.Cursor)
	}
	return &UnreadableError{fmt.Errorf("the list has more than %d pages", MaxPages)}
}

func isEmptyText(value jsontext.Value) bool { return string(value) == `""` }

// take adds a page's entries, and reports whether any has a name that is new to this walk.
func (w *walk) take(entries []jsontext.Value, page int) (advanced bool, err error) {
	length, repeats := 0, false
	for _, entry := range entries {
		id, err := w.all.add(entry)
		if err != nil {
			return false, err
		}
		if last := w.pageOf[id.fingerprint]; last != page {
			length++
			repeats = repeats || last != 0
		}
		advanced = advanced || !w.names[id.name]
		w.names[id.name], w.pageOf[id.fingerprint] = true, page
	}
	if startedAgain := w.pastEmpty && !advanced; !startedAgain {
		w.length += length
		w.repeats = w.repeats || repeats
	}
	return advanced, nil
}
