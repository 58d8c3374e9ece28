package v1

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// Origin is a registered site, card or endpoint.
type Origin struct {
	ID           string      `json:"id"`
	URL          string      `json:"url"`
	Owner        string      `json:"owner,omitempty" doc:"The only organisation that may see the origin. Without one, all may."`
	CreatedAt    time.Time   `json:"created_at"`
	WithdrawnAt  time.Time   `json:"withdrawn_at,omitzero" doc:"Set while the origin is not crawled and lists nothing."`
	WithdrawnBy  Role        `json:"withdrawn_by,omitempty" enum:"operator,admin,publisher"`
	CrawledAt    time.Time   `json:"crawled_at,omitzero"`
	NextCrawlAt  time.Time   `json:"next_crawl_at"`
	Failures     int         `json:"failures" doc:"How many crawls in a row have failed."`
	Credential   *Credential `json:"credential,omitempty" doc:"What the origin is crawled with, if not anonymously."`
	SignedInTwin string      `json:"signed_in_twin,omitempty" doc:"When an operator adds an origin for all: the id of the default organisation's own at that address, if that has a credential."`
}

// OriginRequest names an origin to register.
type OriginRequest struct {
	URL string `json:"url" doc:"A site, a card or an MCP endpoint."`
	Org string `json:"org,omitempty" doc:"The only organisation to see it; by default the caller's or, for an operator, all."`
}

// OriginList is a page of origins.
type OriginList struct {
	Origins    []Origin `json:"origins"`
	NextCursor string   `json:"next_cursor"`
}

// OriginHistory is an origin with its latest crawls, newest first.
type OriginHistory struct {
	Origin
	Crawls []CrawlRecord `json:"crawls"`
}

// CrawlReport is the outcome of a crawl.
type CrawlReport struct {
	Servers          []Server       `json:"servers"`
	Problems         []card.Problem `json:"problems"`
	Failed           bool           `json:"failed,omitzero" doc:"The origin, or something that it served before, did not answer. Its last known facts stand."`
	CredentialFailed bool           `json:"credential_failed,omitzero" doc:"The origin's credential failed, as one of the problems says."`
}

// CrawlRecord is one crawl in an origin's history.
type CrawlRecord struct {
	StartedAt  time.Time      `json:"started_at"`
	DurationMS int64          `json:"duration_ms"`
	Failed     bool           `json:"failed"`
	Servers    int            `json:"servers"`
	Fetches    []Fetch        `json:"fetches"`
	Problems   []card.Problem `json:"problems"`
}

// Fetch is one request of a crawl.
type Fetch struct {
	URL string `json:"url"`
	// Probe marks an MCP session, which is several requests.
	Probe bool `json:"probe,omitzero"`
	// Status is the HTTP status, or zero if there was no answer.
	Status int    `json:"status,omitzero"`
	Bytes  int    `json:"bytes,omitzero"`
	Error  string `json:"error,omitempty"`
}

// SubmissionRequest names an origin that the caller controls.
type SubmissionRequest struct {
	URL string `json:"url"`
}

// Challenge says how to prove control of an origin. Nothing is stored for it:
// the proof is a hash of the token, so seeing the proof gives nobody the token.
type Challenge struct {
	URL       string `json:"url"`
	Token     string `json:"token" doc:"Keep this secret. It becomes the origin's publisher token once the proof is verified."`
	Proof     string `json:"proof" doc:"Publish this, as a line of the file or as the TXT record."`
	FileURL   string `json:"file_url"`
	DNSRecord string `json:"dns_record,omitempty"`
}

// VerificationRequest says that a challenge's proof is published.
type VerificationRequest struct {
	URL   string `json:"url"`
	Token string `json:"token" doc:"The token from the challenge."`
}

// DelistedMeans says what hosts get for the servers of an origin that is withdrawn.
const DelistedMeans = "Hosts are refused a delisted server, unless their policy only monitors; a revocation stops it even then."
