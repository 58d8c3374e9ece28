package author

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card"
)

// The official schema's limits, in characters.
const (
	MaxName    = 200
	MaxVersion = 255
	// MaxBlurb holds for the title and for the description.
	MaxBlurb = 100
)

// maxSlug leaves most of a name to its namespace.
const maxSlug = 64

var (
	namePattern    = regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)
	notInNamespace = regexp.MustCompile(`[^a-z0-9.-]+`)
	notInSlug      = regexp.MustCompile(`[^a-z0-9._-]+`)
)

// ValidName reports whether the official schema allows a name.
func ValidName(name string) bool { return len(name) <= MaxName && namePattern.MatchString(name) }

// identify fills in the card's labels. The version follows the server, and the
// others stay as the publisher left them.
func (d *draft) identify(observed card.Surface, hello greeting, options Options) error {
	c := &d.card
	if c.Name == "" {
		c.Title = shorten(hello.title())
	}
	c.Name = cmp.Or(options.Name, c.Name, namespace(d.site)+"/"+slug(observed.Name))
	c.Version = cmp.Or(options.Version, observed.Version, c.Version, "0.0.0")
	c.Description = cmp.Or(options.Description, c.Description, shorten(observed.Description))
	if c.Description == "" {
		c.Description = shorten(cmp.Or(c.Title, observed.Name, "MCP server") + " at " + d.site.Host)
		d.notef("The server gives no description, so the card has a stand-in. Edit it: reruns keep it.")
	}

	switch {
	case !ValidName(c.Name):
		return fmt.Errorf("the name %s must look like com.example/server, in at most %d characters", card.Quote(c.Name), MaxName)
	case utf8.RuneCountInString(c.Version) > MaxVersion:
		return fmt.Errorf("the version may have at most %d characters", MaxVersion)
	case utf8.RuneCountInString(c.Description) > MaxBlurb:
		return fmt.Errorf("the description may have at most %d characters", MaxBlurb)
	case utf8.RuneCountInString(c.Title) > MaxBlurb:
		return fmt.Errorf("the title may have at most %d characters", MaxBlurb)
	}
	return nil
}

// namespace writes a site's host in reverse-DNS order.
func namespace(site card.Address) string {
	host := strings.TrimPrefix(strings.Trim(site.Host, "[]"), "www.")
	if IsLocal(site.Site()) {
		return "localhost"
	}
	if _, err := netip.ParseAddr(host); err != nil {
		labels := strings.Split(host, ".")
		slices.Reverse(labels)
		host = strings.Join(labels, ".")
	}
	host = notInNamespace.ReplaceAllString(host, "-")
	return host[:min(len(host), MaxName-maxSlug-len("/"))]
}

// slug turns what a server calls itself into the second half of a name.
func slug(name string) string {
	name = notInSlug.ReplaceAllString(strings.ToLower(path.Base(name)), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxSlug)], "-."), "mcp")
}

// shorten fits text on one line of MaxBlurb characters, cut after a word if it can.
func shorten(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	runes := []rune(text)
	if len(runes) <= MaxBlurb {
		return text
	}
	text = string(runes[:MaxBlurb-1])
	if space := strings.LastIndexByte(text, ' '); space > len(text)/2 {
		text = text[:space]
	}
	return text + "…"
}
