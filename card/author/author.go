// Package author writes a publisher's discovery documents from what their live
// server shows. It does no I/O: a server and the earlier files go in, and files
// come out. The same input always gives the same bytes.
package author

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/carded-mcp/carded/card"
)

// Where the files go, below the web root.
const (
	CardPath    = ".well-known/mcp/server-card.json"
	PointerPath = ".well-known/mcp.json"
	CatalogPath = ".well-known/ai-catalog.json"
)

// SurfaceKey is the member of a card's _meta that holds what the official format
// has no field for. It lies inside the card so that a signature covers it.
const SurfaceKey = "io.github.carded-mcp/surface"

// Live is what a running server showed.
type Live struct {
	card.Observation
	// SignIn holds what a caller without credentials is told, by the server or by
	// its OAuth metadata. Only schemes, scopes and authorization servers are used.
	SignIn card.Facts
}

// Options are the publisher's choices. Each may be left empty.
type Options struct {
	// Name, Version and Description outrank the server's and the earlier card's.
	Name, Version, Description string
	// Endpoint is the server's public URL, if it was observed somewhere else.
	Endpoint string
	// Site is where the files will be served, if not at the endpoint's site.
	Site string
	// Credentials must stand in no file, even if the server repeats them.
	Credentials []string
	// Force replaces the files that would give a [*ConflictError].
	Force bool
}

// File is one document of a web root.
type File struct {
	Path string
	Body []byte
}

// Result is what to publish.
type Result struct {
	// Files has the card first, so that writing in order leaves no pointer dangling.
	Files []File
	// Server is the card as a crawler will read it.
	Server card.Surface
	// Site is where the files must be served.
	Site card.Address
	// Changes lead from the earlier card to this one. A first card has none.
	Changes card.Changes
	// Notes are sentences that the publisher should read before publishing.
	Notes []string
}

// The reasons for which no card is written that a caller can do something about.
var (
	ErrSignIn  = errors.New("the server shows what it offers only after sign-in")
	ErrPartial = errors.New("the server gave only a part of its lists, and a card would hide the rest")
	ErrNoSite  = errors.New("nothing says where the server or its card will be")
)

// Write returns the files for a server. Earlier holds, by path, those that exist
// now: the publisher's edits to them are kept, and their surface is not.
func Write(live Live, options Options, earlier map[string][]byte) (Result, error) {
	observed, err := live.server()
	if err != nil {
		return Result{}, err
	}
	d, err := openDraft(earlier, options.Force)
	if err != nil {
		return Result{}, err
	}
	rerun := d.card.Meta.Surface != nil
	hello := readGreeting(live.Greeting)
	if err := d.place(live.Observation, hello, options); err != nil {
		return Result{}, err
	}
	if err := d.identify(observed, hello, options); err != nil {
		return Result{}, err
	}
	files, err := d.files(surfaceOf(observed.Facts, hello), hello)
	if err != nil {
		return Result{}, err
	}
	if err := checkCredentials(files, options.Credentials); err != nil {
		return Result{}, err
	}
	written, err := readBack(d.cardURL(), files[0].Body, observed.Facts)
	if err != nil {
		return Result{}, err
	}
	result := Result{Files: files, Server: written, Site: d.site, Notes: d.notes}
	if rerun {
		if before, err := readCard(d.cardURL(), earlier[CardPath]); err == nil {
			result.Changes = card.Diff(before, written)
		}
	}
	return result, nil
}

// server returns the facts that the card must state.
func (l Live) server() (card.Surface, error) {
	switch whole := l.Whole(); {
	case !whole && l.Challenge != nil:
		return card.Surface{}, ErrSignIn
	case !whole:
		return card.Surface{}, ErrPartial
	}
	// How the observer got in says nothing of how others do.
	l.Anonymous = false
	body, err := l.Marshal()
	if err != nil {
		return card.Surface{}, err
	}
	listing, err := card.ReadObservation("", body, card.Observed)
	if err != nil {
		return card.Surface{}, err
	}
	listing.Facts = card.Union(listing.Facts, l.SignIn.Of(card.KindAuth), l.SignIn.Of(card.KindScope), l.SignIn.Of(card.KindAuthorizationServer))
	return listing.Surface, nil
}

func checkCredentials(files []File, credentials []string) error {
	for _, credential := range credentials {
		quoted, err := encode(credential)
		if err != nil || credential == "" {
			continue // no JSON text can hold it
		}
		spelled := quoted[1:bytes.LastIndexByte(quoted, '"')]
		for _, file := range files {
			if bytes.Contains(file.Body, spelled) {
				return fmt.Errorf("%s would hold a credential that was used to reach the server; the server may repeat it in its instructions or tools", file.Path)
			}
		}
	}
	return nil
}

func readCard(url string, body []byte) (card.Surface, error) {
	reading, err := card.Read(url, url, body)
	if err != nil {
		return card.Surface{}, err
	}
	if len(reading.Listings) != 1 {
		return card.Surface{}, fmt.Errorf("it describes %d servers", len(reading.Listings))
	}
	return reading.Listings[0].Surface, nil
}

// readBack reads a new card as a crawler will, and refuses one that lost a fact.
func readBack(url string, body []byte, observed card.Facts) (card.Surface, error) {
	written, err := readCard(url, body)
	if err != nil {
		return card.Surface{}, fmt.Errorf("the card would be unreadable: %w", err)
	}
	for _, fact := range observed {
		// These three are about the place and the label, which the publisher chooses.
		chosen := fact.Kind == card.KindEndpoint || fact.Kind == card.KindToolList || fact.Kind == card.KindMajorVersion
		if !chosen && !written.Facts.Contains(fact) {
			return card.Surface{}, fmt.Errorf("the server's %s %s is too malformed for a card to state", fact.Kind, card.Quote(fact.Key))
		}
	}
	return written, nil
}
