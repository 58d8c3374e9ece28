package trust

import (
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
)

// Requirements are what a server must meet before anyone's approval counts.
type Requirements struct {
	// Signers are those of whom one must have signed the very address asked about.
	Signers    []SignerPattern `json:"signers,omitempty"`
	Transports []string        `json:"transports,omitempty"`
	// ForbidScopes are patterns in which * stands for any text.
	ForbidScopes []string `json:"forbid_scopes,omitempty"`
	// MaxSeverity is the gravest advisory that a release may have. It is empty for no limit.
	// Hosts get no advisories, and learn what it denies from [Snapshot.Findings].
	MaxSeverity advisory.Severity `json:"-"`
}

// failures returns a reason for each requirement that a listing does not meet.
func (r *Requirements) failures(m match) []Reason {
	var reasons []Reason
	if len(r.Signers) > 0 {
		if message := r.signerFailure(m); message != "" {
			reasons = append(reasons, Reason{ReasonSignerRequired, message})
		}
	}
	if len(r.Transports) > 0 {
		if transport := r.forbiddenTransport(m); transport != "" {
			reasons = append(reasons, Reason{ReasonTransportForbidden,
				fmt.Sprintf("The transport is %s, and the policy allows only %s.", transport, strings.Join(r.Transports, " and "))})
		}
	}
	for _, pattern := range r.ForbidScopes {
		scopes := Subject{Server: m.server, ReportedScopes: m.reportedScopes()}.AllScopes()
		forbidden := func(scope string) bool { return wildcard(strings.ToLower(pattern), strings.ToLower(scope)) }
		if i := slices.IndexFunc(scopes, forbidden); i >= 0 {
			reasons = append(reasons, Reason{ReasonScopeForbidden, fmt.Sprintf("The policy forbids the scope %s.", card.Quote(scopes[i]))})
		}
	}
	return reasons
}

func matchesAny(patterns []SignerPattern, signature card.Signature) bool {
	return slices.ContainsFunc(patterns, func(p SignerPattern) bool { return p.trusts(signature) })
}

func (r *Requirements) signerFailure(m match) string {
	s := m.server
	var trusted, strangers, covered bool
	for _, signature := range s.Signatures {
		if matchesAny(r.Signers, signature) {
			trusted = true
			covered = covered || m.signedBy(signature)
		} else if signature.Status == card.Valid {
			strangers = true
		}
	}
	switch {
	case covered && (m.endpoint != "" || !strangers):
		return ""
	case trusted:
		return "The card has a required signer, but the signature does not cover this address."
	case strangers:
		return fmt.Sprintf("The %s is signed by %s, whom the policy does not name.", s.signed(), card.Quote(s.Signature.String()))
	}
	return fmt.Sprintf("The policy requires a signer, and the %s is %s.", s.signed(), s.Signature.Status)
}

// signed names what a server's signature is over.
func (s *Server) signed() string {
	if s.Release != nil {
		return "release"
	}
	return "card"
}

// forbiddenTransport returns a transport of the listing that is not allowed.
func (r *Requirements) forbiddenTransport(m match) string {
	allowed := func(transport string) bool { return slices.Contains(r.Transports, transport) }
	if m.launch != "" && !allowed(card.TransportStdio) {
		return card.TransportStdio
	}
	for _, endpoint := range m.server.Endpoints {
		switch {
		case endpoint.Key() != m.endpoint || allowed(endpoint.Transport):
		case endpoint.Transport != card.TransportHTTP:
			return endpoint.Transport
		case !allowed(card.TransportStreamable) || !allowed(card.TransportSSE):
			return "HTTP of an unknown flavour"
		}
	}
	return ""
}
