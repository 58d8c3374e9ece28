package hosts

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/trust"
)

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

// Source is what an organisation's lists are written from.
type Source struct {
	Allowed []trust.Export
	Revoked []*trust.Revocation
	// Guardable names the other servers that are approved and not denied, of which a guard
	// may let through some tools.
	Guardable []string
	// Monitor means that only revocations are enforced.
	Monitor bool
}

// Allowlist is an export as it was written.
type Allowlist struct {
	Content string
	// Listed counts the endpoints, commands and packages that it allows, or else the names.
	Listed  int
	LeftOut []Omission
	// Summary is a sentence on what it enforces, and Notes are on what it cannot.
	Summary string
	Notes   []string
}

// Omission is something allowed or revoked that a format cannot say safely.
type Omission struct {
	// Server is empty for a revoked address.
	Server  string
	Locator string
	Reason  string
}

// ErrBadOptions is wrapped by the error for a [Guarded] that no list can be written with.
var ErrBadOptions = errors.New("the export cannot be guarded")

// Allowlist writes the host's export, which is guarded unless that is nil. Outside monitor mode
// it allows nothing that the source does not, also when that is empty, as far as the host can
// tell servers apart. The same input always gives the same bytes.
func (h *Host) Allowlist(source Source, guarded *Guarded) (Allowlist, error) {
	if h.Export == nil {
		return Allowlist{}, fmt.Errorf("%s reads no allowlist", h.Name)
	}
	if guarded != nil {
		if err := guarded.check(h); err != nil {
			return Allowlist{}, fmt.Errorf("%w: %w", ErrBadOptions, err)
		}
		if len(guarded.Programs) == 0 {
			guarded = &Guarded{[]string{UsualProgram}, guarded.Names}
		}
	}
	w := newWriter(h, source, guarded)
	content, err := h.Export.write(w)
	summary := cmp.Or(w.summary, "The list allows "+plural.Count(len(w.names), "server")+".")
	return Allowlist{Content: string(content), Listed: len(w.names), LeftOut: w.leftOut, Summary: summary, Notes: w.notes}, err
}

// writer holds one export while it is written.
type writer struct {
	Source
	host    *Host
	guarded *Guarded

	// names have been given to items. chosen are kept for the servers that admins gave them to.
	names, chosen map[string]bool
	leftOut       []Omission
	// summary is empty for a list of servers.
	summary string
	notes   []string
}

func newWriter(h *Host, source Source, guarded *Guarded) *writer {
	w := &writer{Source: source, host: h, guarded: guarded, names: map[string]bool{}, chosen: map[string]bool{}}
	for _, export := range source.Allowed {
		w.chosen[export.ChosenName] = true
	}
	return w
}

func (w *writer) note(text string) { w.notes = append(w.notes, text) }

func (w *writer) monitorWithoutDenyList() {
	w.summary = "The policy only monitors, so the list blocks nothing."
	w.note(w.host.Name + " cannot deny an address, so only the guard enforces revocations there.")
}

// allowedNames returns, in order, the names of what is allowed, also where no list could spell the rest.
func (w *writer) allowedNames() []string {
	trial := newWriter(w.host, w.Source, nil)
	trial.eachEntry(commandsOf, func(item, configEntry) {})
	for _, export := range w.Allowed {
		if stem := stemOf(export); len(stem) >= trust.MinExportName {
			trial.names[stem] = true
		}
	}
	return slices.Sorted(maps.Keys(trial.names))
}

// admitNames records that the list is of names alone.
func (w *writer) admitNames(names []string) {
	for _, name := range names {
		w.names[name] = true
	}
	w.summary = "The list allows " + plural.Count(len(names), "name") + "."
}

// item is one locator of a server, under a name that no other item has.
type item struct {
	Entry
	// manifest is set in place of an endpoint or a command.
	manifest *card.Manifest
	// label is the version of the server, or of its release.
	label string
}

// candidate is an item that a list could hold, or the reason why there is none.
type candidate struct {
	item
	locator string
	err     error
}

// each calls add with every allowed endpoint that a host would take literally, and with
// the form that the host has for each launch. The others, and those that add refuses,
// are recorded as left out.
func (w *writer) each(formsOf func(trust.ExportedLaunch) []candidate, add func(item) error) {
	for _, export := range w.Allowed {
		offer := func(c candidate, label string) {
			c.Name, c.label = w.freeName(export, c.locator), label
			if c.err == nil {
				c.err = add(c.item)
			}
			if c.err != nil {
				w.leftOut = append(w.leftOut, Omission{export.Name, c.locator, c.err.Error()})
				return
			}
			w.names[c.Name] = true
		}
		for _, endpoint := range preferred(export.Endpoints) {
			url, err := literalURL(endpoint.URL)
			offer(candidate{item{Entry: Entry{Endpoint: card.Endpoint{URL: url, Transport: endpoint.Transport}}}, endpoint.URL, err}, export.Server.Version)
		}
		for _, release := range export.Releases {
			for _, l := range release.Launches {
				for _, c := range formsOf(l) {
					offer(c, release.Label)
				}
			}
		}
	}
}

func commandsOf(l trust.ExportedLaunch) (all []candidate) {
	if l.NoCommand != nil {
		return []candidate{{locator: l.Key, err: l.NoCommand}}
	}
	for _, command := range l.Commands {
		c := candidate{item: item{Entry: Entry{Command: command}}, locator: command.String()}
		if !allLiteral(command) {
			c.err = errNotLiteral
		}
		all = append(all, c)
	}
	return all
}

// eachEntry is each for the formats that name what a host's configuration can hold.
func (w *writer) eachEntry(formsOf func(trust.ExportedLaunch) []candidate, add func(item, configEntry)) {
	w.each(formsOf, func(it item) error {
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
func (w *writer) freeName(export trust.Export, locator string) string {
	stem := stemOf(export)
	name := stem
	for w.names[name] || w.chosen[name] && name != export.ChosenName || len(name) < trust.MinExportName {
		sum := sha256.Sum256([]byte(name + "\x00" + cmp.Or(export.ChosenName, export.Name) + "\x00" + locator))
		name = fmt.Sprintf("%s-%x", stem, sum[:4])
	}
	return name
}

func stemOf(export trust.Export) string {
	return cmp.Or(export.ChosenName, trust.PlainName(export.Name))
}
