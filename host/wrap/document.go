package wrap

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust/hosts"
)

// history is what is needed to give a file its bytes back. It may hold secrets.
type history struct {
	// Patches are in the order in which they were made.
	Patches []patch `json:"patches"`
	// Found names the entries that were wrapped before the first patch.
	Found []string `json:"found,omitempty"`
}

// patch is the text of an entry, or of several that share lines, before and after a change.
type patch struct {
	Entry  string `json:"entry"`
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}

func idOf(e config.Entry) string { return strings.Join(e.Path, "\x00") }

// revision is a file's text after wrapping or undoing.
type revision struct {
	data    []byte
	history history
	servers []Server
}

// change is the splices for an entry.
type change struct {
	entry   string
	extent  span
	splices []splice
}

func changeOf(s source, e entry, r rewrite) change {
	c := change{idOf(e.Entry), s.extentOf(e.Node), splicesFor(s, e.document.Top, e.Entry, r)}
	for _, made := range c.splices {
		c.extent = c.extent.with(made.span)
	}
	return c
}

// apply makes changes, and returns the patches that take them back.
func apply(data []byte, changes []change) (changed []byte, patches []patch, err error) {
	slices.SortFunc(changes, func(a, b change) int { return a.extent.start - b.extent.start })
	var whole []splice
	for len(changes) > 0 {
		c := changes[0]
		for changes = changes[1:]; len(changes) > 0 && c.extent.overlaps(changes[0].extent); changes = changes[1:] {
			c.extent, c.splices = c.extent.with(changes[0].extent), append(c.splices, changes[0].splices...)
		}
		after, err := spliced(data, c.extent, c.splices)
		if err != nil {
			return nil, nil, err
		}
		patches, whole = append(patches, patch{c.entry, data[c.extent.start:c.extent.end], after}), append(whole, splice{c.extent, string(after)})
	}
	changed, err = spliced(data, span{0, len(data)}, whole)
	return changed, patches, err
}

func (o Options) wrap(d *config.Document, past history) (revision, error) {
	s, r := newSource(d), revision{data: d.Data, history: past}
	var changes []change
	targets := map[string]hosts.Target{}
	for _, found := range d.Entries {
		e, err := readEntry(d, found)
		var p plan
		if err == nil {
			p, err = o.Guard.planFor(e)
		}
		if err == nil && found.Host.MergesEntries && !e.isWrapped() {
			err = o.split[found.Name]
		}
		if len(past.Patches) == 0 && e.isWrapped() {
			r.history.Found = append(r.history.Found, idOf(found))
		}
		if err != nil {
			r.servers = append(r.servers, leftAlone(found, err))
			continue
		}
		if r.servers = append(r.servers, serverOf(found, p.outcome, p.note)); p.outcome != Unchanged {
			changes, targets[idOf(found)] = append(changes, changeOf(s, e, p.rewrite)), p.target
		}
	}
	for _, root := range d.BadRoots {
		r.servers = append(r.servers, leftAlone(root, errors.New("it does not list servers by name")))
	}
	for _, stray := range d.Strays {
		r.servers = append(r.servers, leftAlone(stray, errors.New("it looks like a server, but no known host keeps one there")))
	}
	if len(changes) == 0 {
		return r, nil
	}
	data, patches, err := apply(d.Data, changes)
	if err != nil {
		return r, err
	}
	r.data, r.history.Patches = data, slices.Concat(stillNeeded(past.Patches, d), patches)
	return r, check(d, data, targets)
}

// stillNeeded forgets the entries that are gone, with their secrets.
func stillNeeded(patches []patch, d *config.Document) []patch {
	present := map[string]bool{}
	for _, e := range d.Entries {
		present[idOf(e)] = true
	}
	return slices.DeleteFunc(slices.Clone(patches), func(p patch) bool { return !present[p.Entry] })
}

// check reads a changed text back, so that a spelling which was not foreseen breaks no file.
func check(old *config.Document, data []byte, targets map[string]hosts.Target) error {
	d, err := old.File.Parse(data)
	if err != nil || len(d.Entries) != len(old.Entries) {
		return errTangled
	}
	for _, found := range d.Entries {
		e, _ := readEntry(d, found) // one that cannot be read is not wrapped
		if got, _, _ := hosts.ReadTarget(e.getenv); e.isWrapped() && slices.Equal(got.Env(""), targets[idOf(found)].Env("")) {
			delete(targets, idOf(found))
		}
	}
	if len(targets) > 0 {
		return errTangled
	}
	return nil
}

func wrappedIn(d *config.Document) (wrapped []entry) {
	for _, found := range d.Entries {
		if e, err := readEntry(d, found); err == nil && e.isWrapped() {
			wrapped = append(wrapped, e)
		}
	}
	return wrapped
}

// undo puts back the saved text of each entry that is as it was left, and unwraps the others.
func undo(d *config.Document, past history) (r revision, err error) {
	wrapped := wrappedIn(d)
	if d, err = restore(d, past.Patches); err != nil {
		return r, err
	}
	s := newSource(d)
	var changes []change
	rest := map[string]Server{}
	for _, e := range wrappedIn(d) {
		switch plan, err := e.planUndo(); {
		case slices.Contains(past.Found, idOf(e.Entry)):
			rest[idOf(e.Entry)] = serverOf(e.Entry, Unchanged, "It was behind the guard before the file was wrapped. A second --undo unwraps it.")
		case err != nil:
			rest[idOf(e.Entry)] = leftAlone(e.Entry, err)
		default:
			rest[idOf(e.Entry)] = serverOf(e.Entry, Unwrapped, "")
			changes = append(changes, changeOf(s, e, plan))
		}
	}
	for _, e := range wrapped {
		server, unrestored := rest[idOf(e.Entry)]
		if !unrestored {
			server = serverOf(e.Entry, Restored, "")
		}
		r.servers = append(r.servers, server)
	}
	if r.data, _, err = apply(d.Data, changes); err != nil || len(changes) == 0 {
		return r, err
	}
	return r, check(d, r.data, nil)
}

// restore takes patches back, the newest first, for as long as one fits.
func restore(d *config.Document, patches []patch) (*config.Document, error) {
	byEntry := map[string][]patch{}
	for _, p := range patches {
		byEntry[p.Entry] = append(byEntry[p.Entry], p)
	}
	for {
		s, wrapped := newSource(d), wrappedIn(d)
		extents := make([]span, len(wrapped))
		for i, e := range wrapped {
			extents[i] = s.extentOf(e.Node)
		}
		var splices []splice
		for i, e := range wrapped {
			own := byEntry[idOf(e.Entry)]
			for n, p := range slices.Backward(own) {
				if at, ok := p.placeIn(d.Data, extents[i], extents); ok && !slices.ContainsFunc(splices, func(s splice) bool { return s.overlaps(at) }) {
					splices, byEntry[p.Entry] = append(splices, splice{at, string(p.Before)}), slices.Delete(own, n, n+1)
					break
				}
			}
		}
		if len(splices) == 0 {
			return d, nil
		}
		data, err := spliced(d.Data, span{0, len(d.Data)}, splices)
		if err != nil {
			return nil, err
		}
		restored, err := d.File.Parse(data)
		if err != nil {
			return d, nil //nolint:nilerr // later edits clash with the saved text, so the entries are unwrapped instead
		}
		d = restored
	}
}

// placeIn finds the patch's text around an entry. It does not fit if an entry has grown beyond it.
func (p patch) placeIn(data []byte, entry span, all []span) (at span, fits bool) {
	window := span{max(entry.end-len(p.After), 0), min(entry.start+len(p.After), len(data))}
	if window.start > entry.start {
		return span{}, false
	}
	offset := bytes.Index(data[window.start:window.end], p.After)
	at = span{window.start + offset, window.start + offset + len(p.After)}
	return at, offset >= 0 && !slices.ContainsFunc(all, func(other span) bool { return at.overlaps(other) && !at.holds(other) })
}
