package sigstoretest

import (
	"fmt"
	"strings"
	"time"
)

// SLSAProvenance is the predicate type of a statement that says how something was built.
const SLSAProvenance = "https://slsa.dev/provenance/v1"

// A Statement is an in-toto statement about one subject.
type Statement struct {
	PredicateType string
	Name          string
	// Digest is "sha256:HEX" or "sha512:HEX".
	Digest string
}

func (s Statement) sign(_ []byte, signer *credential) (*signed, error) {
	algorithm, digits, _ := strings.Cut(s.Digest, ":")
	return envelop(fmt.Appendf(nil,
		`{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":%q,"digest":{%q:%q}}],"predicateType":%q,"predicate":{}}`,
		s.Name, algorithm, digits, s.PredicateType), signer)
}

// State returns a bundle in which id signs the statement.
func (in *Instance) State(s Statement, id Identity, at time.Time) ([]byte, error) {
	return in.keyless(s.sign, nil, id, at)
}

// StateWithKey is like State, with a long-lived key in place of a certificate.
func (in *Instance) StateWithKey(s Statement, key *Key, at time.Time) ([]byte, error) {
	return in.bundle(s.sign, nil, &credential{key: key}, at)
}
