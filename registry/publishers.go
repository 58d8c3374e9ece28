package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Challenge says how to prove control of an origin. Nothing is stored for it:
// the proof is a hash of the token, so seeing the proof gives nobody the token.
type Challenge struct {
	URL       string `json:"url"`
	Token     string `json:"token" doc:"Keep this secret. It becomes the origin's publisher token once the proof is verified."`
	Proof     string `json:"proof" doc:"Publish this, as a line of the file or as the TXT record."`
	FileURL   string `json:"file_url"`
	DNSRecord string `json:"dns_record,omitempty"`
}

// proofOf ends in the registry's name. Whoever hands out a proof knows its token,
// so a publisher must be able to see that one registry is passing on another's.
func (r *Registry) proofOf(origin crawler.Origin, secret string) string {
	hash := sha256.Sum256([]byte("proof " + origin.String() + " " + secret))
	return fmt.Sprintf("carded-proof=%x@%s", hash, trust.Location(r.config.Issuer))
}

// admitSubmission reads a submitted URL. The client is the caller's network address.
func (r *Registry) admitSubmission(actor Actor, client, url string) (crawler.Origin, error) {
	if err := r.config.Open.maySubmit(actor); err != nil {
		return crawler.Origin{}, err
	}
	if err := r.throttleSubmission(actor, client); err != nil {
		return crawler.Origin{}, err
	}
	origin, err := crawler.ParseOrigin(url)
	if err != nil {
		return origin, invalid(err)
	}
	return origin, nil
}

// Submit starts a publisher's submission of an origin.
func (r *Registry) Submit(actor Actor, client, url string) (Challenge, error) {
	origin, err := r.admitSubmission(actor, client, url)
	if err != nil {
		return Challenge{}, err
	}
	secret := newSecret()
	return Challenge{URL: origin.URL, Token: secret, Proof: r.proofOf(origin, secret), FileURL: origin.ProofURL(), DNSRecord: origin.ProofRecord()}, nil
}

// Verify finishes a submission whose proof is published. It registers the origin
// for all to see, and makes the challenge's token its only publisher token.
func (r *Registry) Verify(ctx context.Context, actor Actor, client, url, secret string) (origin Origin, err error) {
	parsed, err := r.admitSubmission(actor, client, url)
	if err != nil {
		return origin, err
	}
	if !strings.HasPrefix(secret, secretPrefix) || len(secret) != len(newSecret()) {
		return origin, errorf(Invalid, "the token is not one that a submission gave")
	}
	if err := r.config.Crawler.Prove(ctx, r.config.DNS, parsed, r.proofOf(parsed, secret)); err != nil {
		return origin, errorf(Forbidden, "control of the origin is not proved: %v", err)
	}
	publisher := Actor{Name: "publisher of " + parsed.Site() + parsed.Path, Role: Publisher}
	err = r.write(ctx, func(tx *store.Tx) error {
		if origin, err = r.register(ctx, tx, publisher, parsed, everyone); err != nil {
			return err
		}
		earlier, err := tx.PublisherTokens(ctx, origin.ID)
		if err != nil || slices.ContainsFunc(earlier, func(t Token) bool { return t.Hash == hashSecret(secret) }) {
			return err // verifying twice changes nothing
		}
		for _, token := range earlier {
			if err := r.endToken(tx, publisher, token, "Control of the origin was proved again."); err != nil {
				return err
			}
		}
		_, err = r.issue(ctx, tx, publisher, Token{Name: publisher.Name, Role: string(publisher.Role), OriginID: origin.ID}, secret, "")
		return err
	})
	return origin, err
}
