package card

import (
	"cmp"
	"slices"
)

// Priority names what must be found in a document however much else it lists. Its
// zero value names nothing.
type Priority struct {
	// Endpoints are canonical URLs.
	Endpoints map[string]bool
	// Names count only for listings that have no endpoint.
	Names map[string]bool
	// Documents are URLs as [DocumentURL] gives them.
	Documents map[string]bool
}

// Covers reports whether the listing is about one of the servers that come first.
func (p *Priority) Covers(l Listing) bool {
	if len(l.addresses) == 0 {
		return p.Names[l.Name]
	}
	return slices.ContainsFunc(l.addresses, func(address string) bool { return p.Endpoints[address] })
}

// AddCards gives priority to the one card, if any, that each covered listing names as its own.
func (p *Priority) AddCards(listings []Listing) {
	for _, l := range listings {
		if cards := sortedSet(l.pointsTo); len(cards) == 1 && p.Covers(l) {
			url, _ := DocumentURL(cards[0]) // an unusable pointer matches no document
			p.Documents[url] = true
		}
	}
}

func (p *Priority) coversPointer(pointer Pointer) bool {
	url, err := DocumentURL(pointer.URL)
	return err == nil && p.Documents[url]
}

// Read is [Read] for a document that may list more than the limits allow. Such a
// reading is Cut: it has all that the priority names, and of the rest what the document
// lists first. A server that is past a limit by itself still refuses the document, if
// the priority names it or nothing else was read.
func (p *Priority) Read(documentURL, location string, body []byte) (Reading, error) {
	root, start, err := beginReading(documentURL, location, body)
	if err != nil {
		return Reading{}, err
	}
	all := start
	all.document(root, 0)
	if all.overflow == nil {
		return all.result()
	}
	first := start
	first.only = p
	first.document(root, 0)
	first.Listings = append(first.Listings, slices.DeleteFunc(all.Listings, p.Covers)...)
	for _, pointer := range all.Pointers {
		first.addPointer(pointer)
	}
	if first.overflow != nil || len(first.Listings)+len(first.Pointers) == 0 {
		return all.result()
	}
	for i := range first.Listings {
		first.Listings[i].sole = false
	}
	first.Cut, first.Problems = true, all.Problems
	first.Problems = append(first.Problems, Problem{Code: ProblemTooLarge, URL: documentURL, Message: all.overflow.Message + ", so only a part of it is read"})
	return first.result()
}

// passesOver reports whether a server is to be left out because the reader looks only
// for others. It skims the server, which costs no facts.
func (r *reader) passesOver(fallbackName string, read func(*draft)) bool {
	if r.only == nil {
		return false
	}
	skimmed := draft{reader: &reader{url: r.url, base: r.base, only: r.only, skimming: true}}
	read(&skimmed)
	for _, pointer := range skimmed.reader.Pointers {
		r.point(pointer.URL, pointer)
	}
	skimmed.Name = cmp.Or(skimmed.Name, fallbackName)
	return !r.only.Covers(skimmed.Listing)
}

// takesFacts reports whether what is read is still kept.
func (r *reader) takesFacts() bool { return r.overflow == nil && !r.skimming }
