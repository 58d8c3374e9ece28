package crawler

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/textfile"
)

// TXTResolver looks up TXT records, as a [net.Resolver] does.
type TXTResolver interface {
	LookupTXT(ctx context.Context, name string) ([]string, error)
}

const (
	maxProofBytes = 16 << 10
	dnsTimeout    = 10 * time.Second
)

// ProofURL is the file in which a publisher can prove control of the origin.
func (o Origin) ProofURL() string { return o.Site() + "/.well-known/carded-proof.txt" }

// ProofRecord is the name of the TXT record that can do so instead. An IP address
// and localhost have none.
func (o Origin) ProofRecord() string {
	if o.IsMachine() {
		return ""
	}
	return "_carded." + o.Host
}

// Prove checks that a proof is a line of the origin's proof file, or one of its
// TXT records. With a nil resolver only the file counts.
func (c *Crawler) Prove(ctx context.Context, dns TXTResolver, origin Origin, proof string) error {
	err := c.proveByFile(ctx, origin, proof)
	if err == nil || dns == nil || origin.ProofRecord() == "" {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	// The final dot keeps this machine's search domains out of it.
	if records, _ := dns.LookupTXT(ctx, origin.ProofRecord()+"."); hasLine(strings.Join(records, "\n"), proof) {
		return nil
	}
	return fmt.Errorf("%w, and no TXT record of %s holds it", err, origin.ProofRecord())
}

func (c *Crawler) proveByFile(ctx context.Context, origin Origin, proof string) error {
	resp, err := c.Web.Get(ctx, fetch.Request{URL: origin.ProofURL(), Accept: "text/plain", MaxBytes: maxProofBytes, NoCache: true})
	if err != nil {
		return fmt.Errorf("%s could not be fetched: %w", origin.ProofURL(), fetch.ErrorOf(err))
	}
	if resp.Status != http.StatusOK {
		return fmt.Errorf("%s answered %d", origin.ProofURL(), resp.Status)
	}
	// A site may redirect every path to a place where strangers can publish.
	bare := func(a card.Address) string { return strings.TrimPrefix(a.Location(), "www.") }
	asked, _ := card.ParseAddress(origin.ProofURL())
	if found, err := card.ParseAddress(resp.URL); err != nil || bare(found) != bare(asked) {
		return fmt.Errorf("%s redirects elsewhere", origin.ProofURL())
	}
	switch text, err := textfile.Decode(resp.Body); {
	case card.IsHTML(text):
		// A site may answer every path with a page that shows what strangers wrote.
		return fmt.Errorf("%s is a web page, not a text file", origin.ProofURL())
	case err != nil || !hasLine(string(text), proof):
		return fmt.Errorf("%s does not hold the proof on a line of its own", origin.ProofURL())
	}
	return nil
}

// hasLine overlooks the spaces and quotes that editors, shells and DNS consoles add.
func hasLine(text, want string) bool {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.ContainsFunc(lines, func(line string) bool { return strings.Trim(line, " \t\"'") == want })
}
