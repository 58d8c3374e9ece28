package hosts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// Export is a list that a host reads, and that can be written for it.
type Export struct {
	// Format names it in the API and on the command line.
	Format string
	// Destination says where the file belongs.
	Destination string

	write func(*writer) ([]byte, error)
}

// Formats returns the format of each host that has an export.
func Formats() []string {
	var formats []string
	for _, h := range All {
		if h.Export != nil {
			formats = append(formats, h.Export.Format)
		}
	}
	return formats
}

// ByFormat returns the host whose export has a format, or nil.
func ByFormat(format string) *Host {
	if i := slices.IndexFunc(All, func(h *Host) bool { return h.Export != nil && h.Export.Format == format }); i >= 0 {
		return All[i]
	}
	return nil
}

// Allowlist is an export as it was written.
type Allowlist struct {
	Content string
	// Destination says where the file belongs.
	Destination string
	// Listed counts the endpoints, commands and packages that it allows.
	Listed  int
	LeftOut []Omission
}

// Omission is something allowed or revoked that a format cannot say safely.
type Omission struct {
	// Server is empty for a revoked address.
	Server  string
	Locator string
	Reason  string
}

// Allowlist writes the host's export. It allows nothing that is not in allowed,
// also when that is empty, and the same input always gives the same bytes.
func (h *Host) Allowlist(allowed []trust.Export, revoked []*trust.Revocation) (Allowlist, error) {
	if h.Export == nil {
		return Allowlist{}, fmt.Errorf("%s reads no allowlist", h.Name)
	}
	w := &writer{host: h, allowed: allowed, revoked: revoked, names: map[string]bool{}}
	content, err := h.Export.write(w)
	return Allowlist{Content: string(content), Destination: h.Export.Destination, Listed: len(w.names), LeftOut: w.leftOut}, err
}

// writer holds one export while it is written.
type writer struct {
	host    *Host
	allowed []trust.Export
	revoked []*trust.Revocation

	names   map[string]bool
	leftOut []Omission
}

// item is one locator of a server, under a name that no other item has.
type item struct {
	Entry
	// purl is set in place of the server's endpoint and command.
	purl string
	of   *trust.Export
}

var errPackage = errors.New("the host matches commands, not packages: approve the command that starts it")

// each calls add with every allowed locator that a host would take literally. The
// others, and those that add refuses, are recorded as left out.
func (w *writer) each(add func(item) error) {
	for i := range w.allowed {
		export := &w.allowed[i]
		offer := func(locator string, it item, err error) {
			it.of, it.Name = export, w.freeName(export.Name, locator)
			if err == nil {
				err = add(it)
			}
			if err != nil {
				w.leftOut = append(w.leftOut, Omission{export.Name, locator, err.Error()})
				return
			}
			w.names[it.Name] = true
		}
		for _, endpoint := range preferred(export.Endpoints) {
			url, err := literalURL(endpoint.URL)
			offer(endpoint.URL, item{Entry: Entry{Endpoint: card.Endpoint{URL: url, Transport: endpoint.Transport}}}, err)
		}
		for _, line := range export.Commands {
			argv, err := launch.ParseCommand(line)
			if err == nil && !allLiteral(argv) {
				err = errNotLiteral
			}
			offer(line, item{Entry: Entry{Command: argv}}, err)
		}
		for _, purl := range export.Packages {
			offer(purl, item{purl: purl}, nil)
		}
	}
}

// eachEntry is each for the formats that name what a host's configuration can hold.
func (w *writer) eachEntry(add func(item, configEntry)) {
	w.each(func(it item) error {
		if it.purl != "" {
			return errPackage
		}
		entry, err := w.host.entry(it.Entry)
		if err == nil {
			add(it, entry)
		}
		return err
	})
}

// preferred puts Streamable HTTP first, so that it gets the server's plain name,
// and keeps one transport for each URL, so that a host does not connect twice.
func preferred(endpoints []card.Endpoint) []card.Endpoint {
	var ordered []card.Endpoint
	seen := map[string]bool{}
	for _, modern := range [...]bool{true, false} {
		for _, endpoint := range endpoints {
			if (transportOf(endpoint) == streamable) == modern && !seen[endpoint.Key()] {
				ordered, seen[endpoint.Key()] = append(ordered, endpoint), true
			}
		}
	}
	return ordered
}

// freeName returns a name that no item has yet. Its suffix is a hash of the locator
// and not a count, so that an item keeps its name when a namesake comes or goes.
func (w *writer) freeName(server, locator string) string {
	name := safeName(server)
	for w.names[name] || len(name) < minName {
		sum := sha256.Sum256([]byte(name + "\x00" + server + "\x00" + locator))
		name = fmt.Sprintf("%s-%x", safeName(server), sum[:4])
	}
	return name
}
