package trust

import (
	"cmp"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
)

// DefaultMaxAge is how long facts count without being seen again.
const DefaultMaxAge = 72 * time.Hour

// Policy is an organisation's rules. Its zero value is the default, which asks
// only for approval. Package policy reads one from YAML or JSON.
type Policy struct {
	// Monitor turns every answer but a revocation into Allow, and says what it
	// would have been.
	Monitor bool         `json:"monitor,omitzero"`
	Require Requirements `json:"require,omitzero"`
	// MaxAge is by default [DefaultMaxAge].
	MaxAge Seconds `json:"max_age,omitzero"`
	// Grace is how long exports keep a server whose only growth is in its tools.
	Grace Seconds `json:"grace,omitzero"`
	// ConsentFor is the smallest bump of a version label that needs a new approval.
	ConsentFor Bump `json:"consent_for,omitzero" enum:"none,major,minor,patch"`
	// AutoApprove selects the signers whose word is as good as an admin's.
	AutoApprove []SignerPattern `json:"-"`
	// MinAge is how old a release must be for that. Nil means [DefaultMinAge].
	MinAge *Seconds `json:"-"`
	// Rules are the policy's expressions, or nil.
	Rules Rules `json:"-"`
}

// Seconds is a length of time that reads the same in every language's JSON.
type Seconds int64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

func (p *Policy) maxAge() time.Duration { return cmp.Or(p.MaxAge.Duration(), DefaultMaxAge) }

// Rules judge a server by what a policy's expressions say. They must be safe for
// concurrent use.
type Rules interface {
	Evaluate(Subject) []Finding
}

// Subject is a server as one organisation knows it.
type Subject struct {
	*Server
	// Reported are tools that the organisation's hosts saw, beside the server's own.
	Reported []card.ToolSummary
	// ReportedScopes are the approved scopes that its hosts saw, beside the server's own.
	ReportedScopes []string
	// Locator is the endpoint, package or command that is being judged.
	Locator string
	// Vouching is the signature over the address that is being judged. A card that
	// was copied to another site leaves that site's addresses unsigned.
	Vouching card.Signature
	// Advisories are those of what the locator would run, the gravest first.
	Advisories []advisory.Advisory
	// Revision is the same for two subjects of one server and organisation only if
	// they are alike but for Vouching and Advisories, so results may be kept under it. Zero means:
	// do not keep them.
	Revision uint64
	// Release is the number of an earlier release's version, and zero for the current one.
	Release int

	anyRelease, otherRelease bool // as in [match]
}

// Finding is a rule that holds against a server.
type Finding struct {
	// Verdict is Deny or Review.
	Verdict Verdict `json:"decision" enum:"review,deny"`
	Reason
}
