package trust

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Approval is an organisation's consent to exactly one version of a server.
type Approval struct {
	ID       string `json:"id"`
	Org      string `json:"org"`
	ServerID string `json:"server_id"`
	// Number and Digest identify the version.
	Number int              `json:"number"`
	Digest card.Fingerprint `json:"digest"`
	Terms
	ApprovedBy string    `json:"approved_by,omitempty"`
	ApprovedAt time.Time `json:"approved_at"`
	Note       string    `json:"note,omitempty"`
}

// AnyValue stands for every value of a name.
const AnyValue = "any"

// Terms say how far an approval reaches beyond the listed addresses.
type Terms struct {
	// Values lists what each template variable or unlisted query parameter may be.
	Values map[string][]string `json:"values,omitempty" doc:"What each template variable or unlisted query parameter may be. The value \"any\" allows all, but never chooses the domain."`
	// AllowUnpinned accepts a package whose code can change without notice.
	AllowUnpinned bool `json:"allow_unpinned,omitzero" doc:"Accept a package that is not pinned to one version."`
}

// maxValues bounds the work of one decision.
const maxValues = 1000

// Check reports what is wrong with the terms.
func (t Terms) Check() error {
	total := 0
	for name, values := range t.Values {
		if name == "" || len(values) == 0 {
			return errors.New("each entry of values needs a name and at least one value")
		}
		total += len(values)
	}
	if total > maxValues {
		return fmt.Errorf("an approval may name at most %d values", maxValues)
	}
	return nil
}

// permits reports whether the terms allow a value that a question supplied.
func (t Terms) permits(binding card.Binding) bool {
	return slices.ContainsFunc(t.Values[binding.Name], func(value string) bool {
		if value == AnyValue {
			return !binding.Redirects
		}
		return value == binding.Value || binding.InHost && strings.EqualFold(value, binding.Value)
	})
}

// Grant is what an approved version holds, in the form that decisions look up.
type Grant struct {
	// Endpoints, Packages and Commands are the sorted keys of those facts.
	Endpoints []string `json:"endpoints,omitempty"`
	Packages  []string `json:"packages,omitempty"`
	Commands  []string `json:"commands,omitempty"`
	Tools     Tools    `json:"tools,omitempty"`
	// Signatures are as they stood, for a rollback is measured from them.
	Signatures card.Signatures `json:"signatures,omitempty"`
}

// NewGrant returns what approving a server grants.
func NewGrant(server card.Server) Grant {
	return Grant{
		Endpoints:  server.Facts.Of(card.KindEndpoint).Keys(),
		Packages:   server.Facts.Of(card.KindPackage).Keys(),
		Commands:   server.Facts.Of(card.KindCommand).Keys(),
		Tools:      toolsOf(server.Facts.Of(card.KindTool)),
		Signatures: server.Signatures,
	}
}

// Consent is the latest approval of a server, held against its current version.
type Consent struct {
	Approval
	Grant Grant `json:"grant"`
	// Changes lead from the approved version to the current one.
	Changes card.Changes `json:"changes,omitempty"`
}

// IsCurrent reports whether the approved version and the server's are alike in
// every way that a diff could show.
func (c *Consent) IsCurrent(s *Server) bool {
	return c.Digest == s.Digest && c.Grant.Signatures.Equal(s.Signatures)
}

// Compare sets Changes. Both versions take the signatures that count, which may
// be newer than those that the versions were first stored with.
func (c *Consent) Compare(approved, current card.Server, s *Server) {
	approved.Signatures, current.Signatures = c.Grant.Signatures, s.Signatures
	c.Changes = card.Diff(approved, current)
}
