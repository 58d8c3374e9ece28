package fetch

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// maxRedirects allows for a move to another domain, to www and to a trailing
// slash with room to spare, and ends a loop early.
const maxRedirects = 5

// portableHeaders may follow a redirect to another origin: they describe the
// document or the body, and identify nobody. It is an allowlist because a secret
// can have any name, and net/http withholds only the well-known ones.
var portableHeaders = []string{
	"Accept", "Cache-Control", "Content-Type", "If-Modified-Since", "If-None-Match", "Mcp-Method", "Mcp-Name", "Mcp-Protocol-Version",
}

// hopHeader returns a copy of the headers of req that may be sent to dest, or an
// Error if too many redirects led there. A chain that has once left its first
// origin stays stripped, since a stranger chose where it went next.
func hopHeader(req *http.Request, dest target) (http.Header, error) {
	redirects, crossed := 0, false
	for r := req; r.Response != nil && r.Response.Request != nil; r = r.Response.Request {
		redirects++
		if from, err := parseTarget(r.Response.Request.URL); err != nil || from != dest {
			crossed = true
		}
	}
	if redirects > maxRedirects {
		return nil, &Error{Code: CodeTooManyRedirects, Message: "gave up at " + dest.host + " after " + strconv.Itoa(maxRedirects) + " redirects"}
	}

	header := make(http.Header, len(req.Header)+1)
	maps.Copy(header, req.Header)
	header.Del("Referer")
	if crossed {
		maps.DeleteFunc(header, func(name string, _ []string) bool { return !slices.Contains(portableHeaders, name) })
	}
	return header, nil
}

// checkLocation refuses a redirect to a malformed URL. net/http would too, but
// with no code and quoting the URL.
func checkLocation(resp *http.Response, from target) error {
	switch resp.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if _, err := resp.Request.URL.Parse(resp.Header.Get("Location")); err != nil {
			return &Error{CodeBadURL, from.host + " redirected to a malformed URL", err}
		}
	}
	return nil
}
