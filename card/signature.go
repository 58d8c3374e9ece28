package card

import (
	"cmp"
	"slices"
	"time"
)

// SignatureStatus is the outcome of checking a card's bundle. Valid says only
// that the signature is genuine: anyone can get a Sigstore certificate.
type SignatureStatus string

// The signature statuses.
const (
	Unsigned SignatureStatus = "unsigned"
	Valid    SignatureStatus = "valid"
	Invalid  SignatureStatus = "invalid"
	// Unverifiable means that no trust root was at hand. It meets no requirement.
	Unverifiable SignatureStatus = "unverifiable"
)

// Signer says who made a signature: a configured key, a CI workflow, or any
// other subject of an OIDC issuer.
type Signer struct {
	Issuer string `json:"issuer,omitempty"`
	// Subject is the certificate's subject alternative name. For a CI workflow
	// it ends in the ref, so it differs from one release to the next.
	Subject      string `json:"subject,omitempty"`
	Repository   string `json:"repository,omitempty"`
	RepositoryID string `json:"repository_id,omitempty"`
	OwnerID      string `json:"owner_id,omitempty"`
	// Workflow is the URL of the workflow file that signed, without its ref.
	Workflow string `json:"workflow,omitempty"`
	// Key is "sha256:" and the hex SHA-256 of a public key in PKIX DER form.
	Key string `json:"key,omitempty"`
}

// Identity drops what varies between releases, so that two identities are
// equal exactly when they are the same signer. A new tag is the same signer; a
// re-created repository, which has new numeric ids, is not.
func (s Signer) Identity() Signer {
	if s.Repository != "" && s.Workflow != "" {
		s.Subject = ""
	}
	return s
}

// String names the signer for a person.
func (s Signer) String() string {
	if s.Key != "" {
		return "key " + s.Key
	}
	return cmp.Or(s.Workflow, s.Subject) + " (" + s.Issuer + ")"
}

// Signature is what verification found out about one card. The signer and the
// details after it are set only when the status is Valid.
type Signature struct {
	Status SignatureStatus `json:"status" enum:"valid,unsigned,invalid,unverifiable"`
	// Problem says why the status is Invalid or Unverifiable.
	Problem string `json:"problem,omitempty"`
	// OtherBytes means that it is Invalid because the bundle was made for another
	// document. Only a fresh verification sets it: it is not stored.
	OtherBytes bool `json:"-"`
	Signer
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit,omitempty"`
	// SignedAt is the earliest time that a log or timestamp authority vouches for.
	SignedAt time.Time `json:"signed_at,omitzero"`
	LogIndex *int64    `json:"log_index,omitempty"`
	// Endpoints are the absolute addresses inside the signed bytes, in canonical
	// form. The signature vouches for no others.
	Endpoints []string `json:"endpoints,omitempty"`
}

// Signatures are those of all the documents that describe one server.
type Signatures []Signature

// Overall returns the signature that speaks for the server. One invalid
// signature outweighs any number of valid ones.
func (all Signatures) Overall() Signature {
	for _, status := range []SignatureStatus{Invalid, Valid, Unverifiable} {
		if i := slices.IndexFunc(all, func(s Signature) bool { return s.Status == status }); i >= 0 {
			return all[i]
		}
	}
	return Signature{Status: Unsigned}
}

// Equal reports whether both are the same signatures with the same outcomes.
func (all Signatures) Equal(other Signatures) bool {
	return slices.EqualFunc(all, other, func(a, b Signature) bool {
		return a.Status == b.Status && a.Problem == b.Problem && a.Signer == b.Signer && a.Ref == b.Ref && a.Commit == b.Commit &&
			a.SignedAt.Equal(b.SignedAt) && slices.Equal(a.Endpoints, b.Endpoints)
	})
}
