package sigstoretest

import (
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"time"

	"github.com/digitorus/timestamp"
)

var (
	oidExtendedKeyUsage = asn1.ObjectIdentifier{2, 5, 29, 37}
	oidTimeStamping     = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 8}
	oidSigstorePolicy   = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 2}
)

// A timestampAuthority issues RFC 3161 timestamps.
type timestampAuthority struct {
	root, leaf *credential
}

func newTimestampAuthority() (*timestampAuthority, error) {
	root, err := newCredential(authorityTemplate("timestamp root"), nil)
	if err != nil {
		return nil, err
	}
	// RFC 3161 wants this extension critical, which crypto/x509 does not offer.
	usage, err := asn1.Marshal([]asn1.ObjectIdentifier{oidTimeStamping})
	if err != nil {
		return nil, err
	}
	leaf, err := newCredential(&x509.Certificate{
		Subject:         pkix.Name{CommonName: "timestamp authority"},
		NotBefore:       validFrom,
		NotAfter:        validUntil,
		KeyUsage:        x509.KeyUsageDigitalSignature,
		ExtraExtensions: []pkix.Extension{{Id: oidExtendedKeyUsage, Critical: true, Value: usage}},
	}, root)
	if err != nil {
		return nil, err
	}
	return &timestampAuthority{root: root, leaf: leaf}, nil
}

// stamp returns a response that says that signature existed at the given time.
func (a *timestampAuthority) stamp(signature []byte, at time.Time) ([]byte, error) {
	digest := sha256.Sum256(signature)
	return a.answer(&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest[:]}, at)
}

func (a *timestampAuthority) answer(req *timestamp.Request, at time.Time) ([]byte, error) {
	token := timestamp.Timestamp{
		HashAlgorithm:     req.HashAlgorithm,
		HashedMessage:     req.HashedMessage,
		Nonce:             req.Nonce,
		AddTSACertificate: req.Certificates,
		Time:              at.UTC(),
		Policy:            oidSigstorePolicy,
	}
	return token.CreateResponseWithOpts(a.leaf.cert, a.leaf.key.private, crypto.SHA256)
}
