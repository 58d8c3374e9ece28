package crawler

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/carded-mcp/carded/card"
)

// maxLinks is the most catalogs that one page may link to.
const maxLinks = 8

// These follow RFC 8288, in which a comma ends a link unless it is in its target or in quotes.
var (
	headerLink    = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"(?:[^"\\]|\\.)*")*)`)
	linkParameter = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)
)

func isCatalogRelation(rel string) bool {
	return slices.Contains(strings.Fields(strings.ToLower(rel)), "ai-catalog")
}

// linksInHeader returns the URLs of the catalogs that a response's Link header names.
func linksInHeader(base *url.URL, header http.Header) (links []string) {
	for _, link := range headerLink.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		parameters := linkParameter.FindAllStringSubmatch(link[2], -1)
		rel := slices.IndexFunc(parameters, func(p []string) bool { return strings.EqualFold(p[1], "rel") })
		if rel >= 0 && isCatalogRelation(strings.Trim(parameters[rel][2], `"`)) {
			links = appendLink(links, base, link[1])
		}
	}
	return links
}

// headElements are those that do not end the head of a page.
var headElements = []atom.Atom{atom.Html, atom.Head, atom.Title, atom.Base, atom.Link, atom.Meta, atom.Style, atom.Script, atom.Noscript}

// appendLinksInHead adds the catalogs that the head of a page links to. The body is not
// read, since it may hold what the site's visitors wrote.
func appendLinksInHead(links []string, base *url.URL, page []byte) []string {
	var references []string
	hasBase := false
	for tokens := html.NewTokenizer(bytes.NewReader(page)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		if tag.Type != html.StartTagToken && tag.Type != html.SelfClosingTagToken {
			continue
		}
		if !slices.Contains(headElements, tag.DataAtom) {
			break
		}
		switch href := attribute(tag, "href"); {
		case href == "":
		case tag.DataAtom == atom.Link && isCatalogRelation(attribute(tag, "rel")):
			references = append(references, href)
		case tag.DataAtom == atom.Base && !hasBase:
			if named, err := base.Parse(href); err == nil {
				base, hasBase = named, true
			}
		}
	}
	for _, reference := range references {
		links = appendLink(links, base, reference)
	}
	return links
}

func attribute(tag html.Token, name string) string {
	if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return strings.TrimSpace(tag.Attr[i].Val)
	}
	return ""
}

// appendLink adds a reference if it is usable and new, and there is room.
func appendLink(links []string, base *url.URL, reference string) []string {
	target, err := base.Parse(strings.TrimSpace(reference))
	if err != nil || len(links) == maxLinks {
		return links
	}
	if link, err := card.DocumentURL(target.String()); err == nil && !slices.Contains(links, link) {
		return append(links, link)
	}
	return links
}
