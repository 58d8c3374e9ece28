package sigstoretest

import (
	"encoding/base64"
	"fmt"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"google.golang.org/protobuf/encoding/protojson"
)

const bundleMediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"

// Sign returns a bundle with id's message signature over document. The time may
// be any from 2000 to 2099, and is recorded to the second.
func (in *Instance) Sign(document []byte, id Identity, at time.Time) ([]byte, error) {
	return in.keyless(messageSignature, document, id, at)
}

// Attest is like Sign, but signs an in-toto statement whose subject is the
// document's SHA-256, in a DSSE envelope.
func (in *Instance) Attest(document []byte, id Identity, at time.Time) ([]byte, error) {
	return in.keyless(attestation, document, id, at)
}

// AttestAll is like Attest, with one subject for each document, as GitHub's
// attest action makes for several files.
func (in *Instance) AttestAll(documents [][]byte, id Identity, at time.Time) ([]byte, error) {
	all := func(_ []byte, signer *credential) (*signed, error) { return attestAll(documents, signer) }
	return in.keyless(all, nil, id, at)
}

// SignWithKey is like Sign, with a long-lived key in place of a certificate.
func (in *Instance) SignWithKey(document []byte, key *Key, at time.Time) ([]byte, error) {
	return in.bundle(messageSignature, document, &credential{key: key}, at)
}

// AttestWithKey is like Attest, with a long-lived key in place of a certificate.
func (in *Instance) AttestWithKey(document []byte, key *Key, at time.Time) ([]byte, error) {
	return in.bundle(attestation, document, &credential{key: key}, at)
}

func (in *Instance) keyless(sign format, document []byte, id Identity, at time.Time) ([]byte, error) {
	key, err := NewKey()
	if err != nil {
		return nil, err
	}
	cert, err := in.issue(key.private.Public(), id, at)
	if err != nil {
		return nil, fmt.Errorf("issue certificate: %w", err)
	}
	return in.bundle(sign, document, &credential{key: key, cert: cert}, at)
}

func (in *Instance) bundle(sign format, document []byte, signer *credential, at time.Time) ([]byte, error) {
	s, err := sign(document, signer)
	if err != nil {
		return nil, fmt.Errorf("sign: %w", err)
	}
	material := signer.material()
	if in.has(TransparencyLog) {
		entry, err := in.log.add(s.entryKind, s.entryBody, at)
		if err != nil {
			return nil, fmt.Errorf("log signature: %w", err)
		}
		material.TlogEntries = append(material.TlogEntries, entry)
	}
	if in.has(TimestampAuthority) {
		stamp, err := in.tsa.stamp(s.signature, at)
		if err != nil {
			return nil, fmt.Errorf("timestamp signature: %w", err)
		}
		material.TimestampVerificationData = &protobundle.TimestampVerificationData{
			Rfc3161Timestamps: []*protocommon.RFC3161SignedTimestamp{{SignedTimestamp: stamp}},
		}
	}
	s.bundle.MediaType, s.bundle.VerificationMaterial = bundleMediaType, material
	return protojson.Marshal(s.bundle)
}

// material names the signer the way that a bundle does.
func (c *credential) material() *protobundle.VerificationMaterial {
	if c.cert == nil {
		return &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_PublicKey{
			PublicKey: &protocommon.PublicKeyIdentifier{Hint: base64.StdEncoding.EncodeToString(c.key.id[:])},
		}}
	}
	return &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_Certificate{
		Certificate: &protocommon.X509Certificate{RawBytes: c.cert.Raw},
	}}
}

// publicPEM names the signer the way that a log entry does.
func (c *credential) publicPEM() []byte {
	if c.cert == nil {
		return c.key.PublicPEM()
	}
	return certificatePEM(c.cert)
}
