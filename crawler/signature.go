package crawler

import (
	"bytes"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// BundleSuffix turns the URL or file name of a card into that of its bundle.
const BundleSuffix = ".sigstore.json"

// maxBundleBytes is a hundred times the size of a usual bundle.
const maxBundleBytes = 1 << 20

// verify finds and checks the bundle of a document that describes servers.
func (c *crawl) verify(ctx context.Context, doc *document) {
	if len(doc.Listings) == 0 {
		return
	}
	signature, fresh := c.signature(ctx, doc, false)
	if signature.Status == card.Invalid && fresh && !doc.failed {
		// A deployment or a cache may have given us a new card with an old bundle.
		c.load(ctx, doc, true)
		signature, _ = c.signature(ctx, doc, true)
	}
	switch signature.Status {
	case card.Invalid:
		c.problem(ProblemInvalidSignature, doc.URL, "the signature is invalid: %s", signature.Problem)
	case card.Unverifiable:
		c.problem(ProblemUnverifiable, doc.URL, "the signature cannot be checked: %s", signature.Problem)
	}
	for i, listing := range doc.Listings {
		doc.Listings[i] = listing.WithSignature(signature)
	}
}

// signature checks the document's bundle. It also reports whether the result is
// new, for unchanged bytes under an unchanged root are not verified twice.
func (c *crawl) signature(ctx context.Context, doc *document, noCache bool) (signature card.Signature, fresh bool) {
	hash := hashOf(doc.Body)
	changed := hash != c.Memory.Entries[doc.URL].Hash
	bundle := c.bundle(ctx, doc, changed, noCache)
	doc.Bundle = bundle.body
	switch {
	case bundle.failed && !bundle.present() && doc.pointer.Bundle != "":
		return card.Signature{Status: card.Unverifiable, Problem: "its bundle could not be fetched"}, false
	case !bundle.present():
		return card.Signature{Status: card.Unsigned}, false
	case doc.pointer.BundleDigest != "" && !bundle.failed && !strings.EqualFold(doc.pointer.BundleDigest, "sha256:"+bundle.Hash):
		return card.Signature{Status: card.Invalid, Problem: "the bundle does not have the digest that the catalog gives"}, true
	}

	verdict := c.Memory.Verdicts[doc.URL]
	if of := hash + " " + bundle.Hash; bundle.failed && !strings.HasPrefix(verdict.Of, of) {
		// The bundle that we remember was made for other bytes.
		doc.Bundle = nil
		return card.Signature{Status: card.Unverifiable, Problem: "the card changed, and its bundle could not be fetched"}, false
	} else if of += " " + c.Verifier.Generation(ctx); verdict.Of != of {
		verdict, fresh = Verdict{Of: of, Signature: c.Verifier.Verify(ctx, doc.Body, bundle.body)}, true
	}
	if bundle.SeenAt.Before(doc.seenAt) {
		doc.seenAt = bundle.SeenAt
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next.Verdicts[doc.URL] = verdict
	return verdict.Signature, fresh
}

// bundle fetches the bundle that a pointer names, or else the one beside the card.
func (c *crawl) bundle(ctx context.Context, doc *document, cardChanged, noCache bool) answer {
	if inline, ok := strings.CutPrefix(doc.pointer.Bundle, "data:"); ok {
		body := decodeDataURI(inline)
		return answer{Entry: Entry{Hash: hashOf(body), SeenAt: doc.seenAt}, body: body}
	}
	r := request{url: doc.pointer.Bundle, maxBytes: maxBundleBytes, urgent: cardChanged || noCache, noCache: noCache}
	r.fromMemory = doc.failed // a newer bundle would not match the card that we kept
	r.check = func(_ string, body []byte) error { return c.checkBundle(ctx, r, body) }
	if r.url != "" {
		return c.get(ctx, r)
	}
	r.url, r.guessed = besideCard(doc.URL), true
	got := c.get(ctx, r)
	if !got.present() && !got.failed && doc.location != doc.URL {
		r.url = besideCard(doc.location)
		return c.get(ctx, r)
	}
	return got
}

func besideCard(cardURL string) string {
	path, _, _ := strings.Cut(cardURL, "?")
	return path + BundleSuffix
}

// checkBundle tells a damaged bundle, which makes a signature invalid, from the
// page of a site that answers every path.
func (c *crawl) checkBundle(ctx context.Context, r request, body []byte) error {
	if card.IsHTML(body) {
		return &card.Problem{Code: card.ProblemHTML, Message: "the bundle is HTML, not JSON"}
	}
	if !r.guessed || bytes.Contains(body, []byte("dev.sigstore.bundle")) {
		return nil
	}
	control := strings.TrimSuffix(r.url, BundleSuffix) + ".no-such-file.json"
	if err := c.admit(control); err != nil {
		return err
	}
	resp, err := c.Web.Get(ctx, fetch.Request{URL: control, MaxBytes: maxBundleBytes})
	c.record(control, resp, err)
	if err != nil {
		return fetch.ErrorOf(err)
	}
	if resp.Status == http.StatusOK {
		return errAbsent
	}
	return nil
}

// decodeDataURI returns what follows "data:". Whatever cannot be decoded is
// returned as it is, and then fails to verify.
func decodeDataURI(uri string) []byte {
	mediaType, data, _ := strings.Cut(uri, ",")
	if unescaped, err := url.PathUnescape(data); err == nil {
		data = unescaped
	}
	if strings.HasSuffix(mediaType, ";base64") {
		if decoded, err := base64.StdEncoding.DecodeString(data); err == nil {
			return decoded
		}
	}
	return []byte(data)
}
