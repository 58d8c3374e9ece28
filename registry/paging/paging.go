// Package paging cuts the registry's lists into pages.
package paging

import (
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
)

// Page selects a part of a list.
type Page struct {
	// Cursor is the NextCursor of the page before, or empty for the first.
	Cursor string
	// Limit is the most items to return, up to [v1.MaxPageSize].
	Limit int
	// NewestFirst turns round a list that runs from the oldest, where that is possible.
	NewestFirst bool
}

// Size returns the most items that the page holds.
func (p Page) Size() int {
	if p.Limit <= 0 {
		return v1.DefaultPageSize
	}
	return min(p.Limit, v1.MaxPageSize)
}

// ErrBadCursor refuses a cursor.
var ErrBadCursor = failure.New(failure.Invalid, "the cursor is not one that this list gave")

// CheckCursor checks a cursor that is the id of the last item.
func (p Page) CheckCursor(prefix string) error {
	if p.Cursor != "" && !ids.Is(prefix, p.Cursor) {
		return ErrBadCursor
	}
	return nil
}

// Number reads a cursor that is a number, or returns that of the first page.
func (p Page) Number(first int) (int, error) {
	if p.Cursor == "" {
		return first, nil
	}
	number, err := strconv.ParseUint(p.Cursor, 10, 31)
	if err != nil {
		return 0, ErrBadCursor
	}
	return int(number), nil
}

// Trim cuts a list that was read one item past its page, and returns the cursor
// for the rest.
func Trim[T any](items []T, page Page, cursorOf func(T) string) ([]T, string) {
	if len(items) <= page.Size() {
		return items, ""
	}
	return items[:page.Size()], cursorOf(items[page.Size()-1])
}

// Map converts the items of a page, such as rows into what the API sends.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
