// Package sigstoretest is a Sigstore instance in memory, for tests and demos.
//
// It issues real v0.3 bundles, which any Sigstore client accepts under the
// instance's own trust root and under no other. Unlike a real instance it
// certifies whatever identity and time it is asked to. [Instance.Serve] puts it
// on loopback, for clients that do their own signing.
package sigstoretest

import (
	"crypto"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/sigstore/sigstore-go/pkg/root"
)

// The instance vouches for any time in this span.
var (
	validFrom  = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	validUntil = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// A Service is an optional part of an instance.
type Service uint

// The optional services. They combine with "|".
const (
	TransparencyLog Service = 1 << iota
	CertificateLog
	TimestampAuthority
)

// An Instance is a certificate authority with its optional services. It is safe
// for concurrent use.
type Instance struct {
	ca      *certificateAuthority
	ctKey   *Key
	log     *transparencyLog
	tsa     *timestampAuthority
	missing Service
}

// New returns an instance that has every service and fresh keys.
func New() (*Instance, error) {
	ca, err := newCertificateAuthority()
	if err != nil {
		return nil, fmt.Errorf("create certificate authority: %w", err)
	}
	ctKey, err := NewKey()
	if err != nil {
		return nil, fmt.Errorf("create certificate log: %w", err)
	}
	logKey, err := NewKey()
	if err != nil {
		return nil, fmt.Errorf("create transparency log: %w", err)
	}
	tsa, err := newTimestampAuthority()
	if err != nil {
		return nil, fmt.Errorf("create timestamp authority: %w", err)
	}
	return &Instance{ca: ca, ctKey: ctKey, log: &transparencyLog{key: logKey}, tsa: tsa}, nil
}

// Without returns the same instance, less the services in both its trust root
// and its bundles. Without(TransparencyLog|CertificateLog) resembles the
// instance that GitHub runs for private repositories.
func (in *Instance) Without(services Service) *Instance {
	reduced := *in
	reduced.missing |= services
	return &reduced
}

func (in *Instance) has(service Service) bool { return in.missing&service == 0 }

// TrustedRoot returns the instance's trusted_root.json.
func (in *Instance) TrustedRoot() []byte {
	cas := []root.CertificateAuthority{&root.FulcioCertificateAuthority{
		URI:                 "https://fulcio.sigstore.invalid",
		Root:                in.ca.root.cert,
		Intermediates:       []*x509.Certificate{in.ca.intermediate.cert},
		ValidityPeriodStart: validFrom,
	}}
	var logs, ctLogs map[string]*root.TransparencyLog
	if in.has(TransparencyLog) {
		logs = trustedLog("https://"+logHost, in.log.key)
	}
	if in.has(CertificateLog) {
		ctLogs = trustedLog("https://ct.sigstore.invalid", in.ctKey)
	}
	var tsas []root.TimestampingAuthority
	if in.has(TimestampAuthority) {
		tsas = append(tsas, &root.SigstoreTimestampingAuthority{
			URI:                 "https://timestamp.sigstore.invalid",
			Root:                in.tsa.root.cert,
			Leaf:                in.tsa.leaf.cert,
			ValidityPeriodStart: validFrom,
		})
	}

	// Both calls fail only for a media type or a kind of key that is never used here.
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01, cas, ctLogs, tsas, logs)
	if err != nil {
		panic(err)
	}
	data, err := trusted.MarshalJSON()
	if err != nil {
		panic(err)
	}
	return data
}

func trustedLog(url string, key *Key) map[string]*root.TransparencyLog {
	return map[string]*root.TransparencyLog{hex.EncodeToString(key.id[:]): {
		BaseURL:             url,
		ID:                  key.id[:],
		ValidityPeriodStart: validFrom,
		HashFunc:            crypto.SHA256,
		PublicKey:           key.private.Public(),
		SignatureHashFunc:   crypto.SHA256,
	}}
}
