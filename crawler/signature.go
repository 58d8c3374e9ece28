package crawler

import (
	"bytes"
	"context"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// BundleSuffix turns the URL or file name of a card into that of its bundle.
const BundleSuffix = ".sigstore.json"

// maxBundleBytes is a hundred times the size of a usual bundle.
const maxBundleBytes = 1 << 20

// verifyCards finds and checks the bundles of the documents that describe
// servers. It comes after all cards, since any may say where another's bundle is.
func (c *crawl) verifyCards(ctx context.Context) {
	cards := slices.DeleteFunc(slices.Clone(c.order), func(doc *document) bool {
		return len(doc.Listings) == 0 || doc.role == roleObserved
	})
	c.round(ctx, cards, c.verify)
}

func (c *crawl) verify(ctx context.Context, doc *document) {
	signature, isNew := c.signature(ctx, doc, false)
	if signature.Status == card.Invalid && isNew && !doc.failed {
		// A deployment or a cache may have given us a new card with an old bundle.
		c.reload(ctx, doc)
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
func (c *crawl) signature(ctx context.Context, doc *document, noCache bool) (signature card.Signature, isNew bool) {
	hash := hashOf(doc.Body)
	bundle := c.bundle(ctx, doc, hash != c.Memory.Entries[doc.URL].Hash, noCache)
	checked, pair := c.Memory.Verifications[doc.URL], hash+" "+bundle.Hash
	doc.Bundle = nil
	switch {
	case !bundle.present() && doc.pointer.Bundle == "":
		return card.Signature{Status: card.Unsigned}, false
	case !bundle.present(), bundle.failed && !strings.HasPrefix(checked.Of, pair):
		// A bundle that we only remember must not condemn bytes that it was not made for.
		return card.Signature{Status: card.Unverifiable, Problem: "its bundle could not be fetched"}, false
	}
	doc.Bundle, doc.seenAt = bundle.body, earlier(doc.seenAt, bundle.SeenAt)

	want, hasDigest := strings.CutPrefix(strings.ToLower(doc.pointer.BundleDigest), "sha256:")
	// A remembered bundle may be older than the digest, so only a current one is newly refused.
	if refusal := pair + " is not " + want; hasDigest && want != bundle.Hash && (!bundle.failed || checked.Of == refusal) {
		isNew = checked.Of != refusal
		checked = Verification{Of: refusal, Signature: card.Signature{Status: card.Invalid, Problem: "the bundle does not have the digest that the catalog gives"}}
	} else if of := pair + " " + c.Verifier.Generation(ctx); checked.Of != of {
		checked, isNew = Verification{Of: of, Signature: c.Verifier.Verify(ctx, doc.Body, bundle.body)}, true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.verifications[doc.URL] = checked
	return checked.Signature, isNew
}

// bundle fetches the bundle that a pointer names, or else the one beside the
// card, before or after its redirects.
func (c *crawl) bundle(ctx context.Context, doc *document, cardChanged, noCache bool) answer {
	get := func(url string, guessed bool) answer {
		if doc.failed {
			// A newer bundle would not match the card that we kept.
			return c.remember(url, c.recall(url).outdated())
		}
		return c.get(ctx, request{
			url: url, maxBytes: maxBundleBytes, guessed: guessed, urgent: cardChanged || noCache, noCache: noCache,
			check: func(_ string, body []byte) error { return c.checkBundle(ctx, url, guessed, body) },
		})
	}
	if inline, ok := strings.CutPrefix(doc.pointer.Bundle, "data:"); ok {
		body := decodeDataURI(inline)
		return answer{Entry: Entry{Hash: hashOf(body), SeenAt: doc.seenAt}, body: body}
	}
	if doc.pointer.Bundle != "" {
		return get(doc.pointer.Bundle, false)
	}
	got := get(besideCard(doc.URL), true)
	if moved := besideCard(doc.location); !got.present() && moved != besideCard(doc.URL) {
		return get(moved, true)
	}
	return got
}

func besideCard(cardURL string) string {
	path, _, _ := strings.Cut(cardURL, "?")
	return path + BundleSuffix
}

// checkBundle tells a damaged bundle, which makes a signature invalid, from the
// page of a site that answers every path.
func (c *crawl) checkBundle(ctx context.Context, url string, guessed bool, body []byte) error {
	if card.IsHTML(body) {
		return &card.Problem{Code: card.ProblemHTML, Message: "the bundle is HTML, not JSON"}
	}
	if !guessed || bytes.Contains(body, []byte("dev.sigstore.bundle")) {
		return nil
	}
	return c.checkNotCatchAll(ctx, url)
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
