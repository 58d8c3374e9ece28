package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sigstore/sigstore-go/pkg/sign"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/carded-mcp/carded/card"
)

const (
	// signTimeout bounds all the requests for one signature. Rekor v2 alone may
	// take many seconds, as it answers only after its next checkpoint.
	signTimeout = 2 * time.Minute
	// retries is how often a service that is busy or failing is asked again.
	retries = 1
	// maxAnswerSize is far above any certificate chain, timestamp or token.
	maxAnswerSize = 1 << 20
)

// Signed is a new bundle, with the result that [Verifier.Verify] gave it under
// the instance's roots. That result is always Valid.
type Signed struct {
	Bundle    []byte
	Signature card.Signature
}

// Sign signs exactly the bytes of document as the holder of token, with a key
// that is then forgotten. The instance's logs keep that identity for good.
// Errors never contain the token.
func (in *Instance) Sign(ctx context.Context, document []byte, token Token) (Signed, error) {
	if in.services.authority == "" {
		return Signed{}, errors.New("the signing config has no certificate authority in operation, so only a key can sign")
	}
	if err := checkConfidential(in.services.authority); err != nil {
		return Signed{}, err
	}
	keypair, err := sign.NewEphemeralKeypair(nil)
	if err != nil {
		return Signed{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, signTimeout)
	defer cancel()
	opts := in.witnesses(ctx)
	opts.CertificateProvider = sign.NewFulcio(&sign.FulcioOptions{
		BaseURL: in.services.authority, Retries: retries, Transport: serviceTransport{ctx},
	})
	opts.CertificateProviderOptions = &sign.CertificateProviderOptions{IDToken: token.reveal()}

	signed, err := signAndCheck(document, keypair, opts, &Verifier{source: in.roots})
	return signed, token.redact(err)
}

// SignWithKey is like Sign, with a long-lived key in place of an identity.
func (in *Instance) SignWithKey(ctx context.Context, document []byte, key *PrivateKey) (Signed, error) {
	ctx, cancel := context.WithTimeout(ctx, signTimeout)
	defer cancel()
	return signAndCheck(document, key.pair, in.witnesses(ctx), &Verifier{source: in.roots, keys: []publicKey{key.pair.public}})
}

// witnesses returns the options that have a signature logged and timestamped.
func (in *Instance) witnesses(ctx context.Context) sign.BundleOptions {
	opts := sign.BundleOptions{Context: ctx}
	for _, service := range in.services.timestamps {
		opts.TimestampAuthorities = append(opts.TimestampAuthorities, sign.NewTimestampAuthority(&sign.TimestampAuthorityOptions{
			URL: service.URL, Retries: retries, Transport: serviceTransport{ctx},
		}))
	}
	for _, service := range in.services.logs {
		opts.TransparencyLogs = append(opts.TransparencyLogs, sign.NewRekor(&sign.RekorOptions{
			BaseURL: service.URL, Version: service.MajorAPIVersion, Retries: retries,
		}))
	}
	return opts
}

// signAndCheck verifies the very bytes that it returns, by the registry's own
// rules: a bundle that fails them would get the publisher's server denied.
func signAndCheck(document []byte, keypair sign.Keypair, opts sign.BundleOptions, verifier *Verifier) (Signed, error) {
	made, err := sign.Bundle(&sign.PlainData{Data: document}, keypair, opts)
	if err != nil {
		return Signed{}, err
	}
	bundle, err := protojson.Marshal(made)
	if err != nil {
		return Signed{}, err
	}
	bundle = append(bundle, '\n')
	sig := verifier.Verify(opts.Context, document, bundle)
	if sig.Status != card.Valid {
		return Signed{}, fmt.Errorf("the new signature does not verify under the trusted root: %s", sig.Problem)
	}
	return Signed{Bundle: bundle, Signature: sig}, nil
}

// serviceTransport makes up for two gaps in sigstore-go's clients. They send
// requests without their context, and they close the body of a 5xx answer
// before they read it for the error, which hides what went wrong.
type serviceTransport struct{ ctx context.Context }

func (t serviceTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req.WithContext(t.ctx))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize))
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}
