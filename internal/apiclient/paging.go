package apiclient

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/url"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// Collect returns all items of a list, or the error that ended it.
func Collect[Item any](list iter.Seq2[Item, error]) ([]Item, error) {
	var items []Item
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// A locate returns the whole path of a route. It may have to ask whom the token stands for.
type locate func(ctx context.Context, route string) (string, error)

// asGiven is the [locate] of the routes that belong to no organisation.
func asGiven(_ context.Context, route string) (string, error) { return route, nil }

var errCursorRepeats = errors.New("a page of the list leads back to an earlier one")

// list iterates over the items of every page. open returns a page's items and the
// cursor of the next. An error is the last thing yielded.
func list[Page, Item any](ctx context.Context, c Client, where locate, r Request, open func(Page) ([]Item, string)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var none Item
		path, err := where(ctx, r.Path)
		if err != nil {
			yield(none, err)
			return
		}
		query := url.Values{"limit": {strconv.Itoa(v1.MaxPageSize)}}
		maps.Copy(query, r.Query)
		for visited := map[string]bool{}; !visited[query.Get("cursor")]; {
			visited[query.Get("cursor")] = true
			page, err := call[Page](ctx, c, get(path, query))
			if err != nil {
				yield(none, err)
				return
			}
			items, next := open(page)
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			query.Set("cursor", next)
		}
		yield(none, errCursorRepeats)
	}
}
