package web

import (
	"net/url"
	"path"
	"strings"

	"github.com/carded-mcp/carded/web/session"
)

// at returns the path of a page in the request's scope.
func (r *request) at(path string) string {
	if r.org == "" {
		return publicBase + path
	}
	return orgPrefix + url.PathEscape(r.org) + path
}

// path is this page's, without its query.
func (r *request) path() string { return r.http.Request().URL.EscapedPath() }

// filters returns this page's query, less what only says what has just happened.
func (r *request) filters() url.Values {
	query := r.http.Request().URL.Query()
	query.Del(noticeKey)
	query.Del(repeatKey)
	return query
}

// here returns this page's URL with one query parameter changed, from the first page.
func (r *request) here(name, value string) string {
	query := r.filters()
	query.Del("cursor")
	query.Del(name)
	return withQuery(joinQuery(r.path(), query), name, value)
}

// withSameFilters returns the URL of something else that this page's filters apply to.
func (r *request) withSameFilters(path string) string {
	query := r.filters()
	query.Del("cursor")
	return joinQuery(r.at(path), query)
}

// withQuery sets pairs of names and values in a URL of ours, less those without a value.
func withQuery(address string, pairs ...string) string {
	path, rawQuery, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(rawQuery) // what cannot be read is left out
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return joinQuery(path, query)
}

func joinQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// back returns the page to return to: this one or, after a form, the one on which the person began.
func (r *request) back() string {
	if !r.isForm() {
		return joinQuery(r.path(), r.filters())
	}
	if back := session.LocalPath(r.field(backKey)); back != "/" {
		return back
	}
	return r.pageAbove()
}

// pageAbove returns the nearest page whose path starts the request's.
func (r *request) pageAbove() string {
	above := r.path()
	for ; above != "/"; above = path.Dir(above) {
		if _, _, found := r.findPage(above); found {
			break
		}
	}
	return above
}
