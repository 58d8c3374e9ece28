package registry

import "strconv"

// Page selects a part of a list.
type Page struct {
	// Cursor is the NextCursor of the page before, or empty for the first.
	Cursor string
	// Limit is the most items to return, up to MaxPageSize.
	Limit int
	// NewestFirst turns round a list that runs from the oldest, where that is possible.
	NewestFirst bool
}

// The sizes of a page.
const (
	DefaultPageSize = 100
	MaxPageSize     = 1000
)

func (p Page) size() int {
	if p.Limit <= 0 {
		return DefaultPageSize
	}
	return min(p.Limit, MaxPageSize)
}

var errBadCursor = errorf(Invalid, "the cursor is not one that this list gave")

// checkCursor checks a cursor that is the id of the last item.
func (p Page) checkCursor(prefix string) error {
	if p.Cursor != "" && !isID(prefix, p.Cursor) {
		return errBadCursor
	}
	return nil
}

// number reads a cursor that is a number, or returns that of the first page.
func (p Page) number(first int) (int, error) {
	if p.Cursor == "" {
		return first, nil
	}
	number, err := strconv.ParseUint(p.Cursor, 10, 31)
	if err != nil {
		return 0, errBadCursor
	}
	return int(number), nil
}

// trim cuts a list that was read one item past its page, and returns the cursor
// for the rest.
func trim[T any](items []T, page Page, cursorOf func(T) string) ([]T, string) {
	if len(items) <= page.size() {
		return items, ""
	}
	return items[:page.size()], cursorOf(items[page.size()-1])
}
