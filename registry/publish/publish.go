// Package publish lets whoever controls an origin prove that, and become its publisher.
package publish

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/ingest"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Config holds what a proof is checked with.
type Config struct {
	// Site is the registry's URL.
	Site    string
	Crawler crawler.Crawler
	// DNS may be nil. Then only a file proves control.
	DNS crawler.TXTResolver
}

// Publishers takes submissions.
type Publishers struct {
	view     *view.View
	gate     *access.Gate
	accounts *account.Accounts
	origins  *ingest.Origins
	config   Config
	// bySubmitter limits each token or client address, and allStrangers all those
	// addresses together. Each replica counts for itself.
	bySubmitter, allStrangers *ratelimit.Limiter
}

// New returns what takes submissions.
func New(v *view.View, gate *access.Gate, accounts *account.Accounts, origins *ingest.Origins, config Config) *Publishers {
	return &Publishers{
		view: v, gate: gate, accounts: accounts, origins: origins, config: config,
		bySubmitter:  &ratelimit.Limiter{Burst: 10, Interval: 10 * time.Second},
		allStrangers: &ratelimit.Limiter{Burst: 100, Interval: time.Second},
	}
}

// proofOf ends in the registry's name. Whoever hands out a proof knows its token,
// so a publisher must be able to see that one registry is passing on another's.
func (p *Publishers) proofOf(origin crawler.Origin, secret string) string {
	hash := sha256.Sum256([]byte("proof " + origin.String() + " " + secret))
	return fmt.Sprintf("carded-proof=%x@%s", hash, trust.Location(p.config.Site))
}

// admitSubmission reads a submitted URL. The client is the caller's network address.
func (p *Publishers) admitSubmission(actor access.Actor, client, url string) (crawler.Origin, error) {
	if err := p.gate.MaySubmit(actor); err != nil {
		return crawler.Origin{}, err
	}
	if err := p.throttleSubmission(actor, client); err != nil {
		return crawler.Origin{}, err
	}
	origin, err := crawler.ParseNewOrigin(url)
	if err != nil {
		return origin, failure.BadInput(err)
	}
	return origin, nil
}

// Submit starts a publisher's submission of an origin.
func (p *Publishers) Submit(actor access.Actor, client, url string) (v1.Challenge, error) {
	origin, err := p.admitSubmission(actor, client, url)
	if err != nil {
		return v1.Challenge{}, err
	}
	return p.challenge(origin, ids.NewSecret()), nil
}

// Resume returns again the challenge that [Publishers.Submit] gave with a token.
func (p *Publishers) Resume(url, secret string) (v1.Challenge, error) {
	origin, err := crawler.ParseNewOrigin(url)
	if err != nil || !ids.IsSecret(secret) {
		return v1.Challenge{}, failure.NoSuch("submission")
	}
	return p.challenge(origin, secret), nil
}

func (p *Publishers) challenge(origin crawler.Origin, secret string) v1.Challenge {
	return v1.Challenge{URL: origin.URL, Token: secret, Proof: p.proofOf(origin, secret), FileURL: origin.ProofURL(), DNSRecord: origin.ProofRecord()}
}

// Verify finishes a submission whose proof is published. It registers the origin
// for all to see, and makes the challenge's token its only publisher token.
func (p *Publishers) Verify(ctx context.Context, actor access.Actor, client, url, secret string) (origin v1.Origin, err error) {
	parsed, err := p.admitSubmission(actor, client, url)
	if err != nil {
		return origin, err
	}
	if !ids.IsSecret(secret) {
		return origin, failure.New(failure.Invalid, "the token is not one that a submission gave")
	}
	if err := p.config.Crawler.Prove(ctx, p.config.DNS, parsed, p.proofOf(parsed, secret)); err != nil {
		return origin, failure.New(failure.Forbidden, "control of the origin is not proved: %v", err)
	}
	publisher := access.Actor{Name: "publisher of " + parsed.Site() + parsed.Path, Role: v1.Publisher}
	err = p.view.Write(ctx, func(tx *store.Tx) error {
		if origin, err = p.origins.Register(ctx, tx, publisher, parsed, view.Everyone); err != nil {
			return err
		}
		earlier, err := tx.PublisherTokens(ctx, origin.ID)
		if err != nil || slices.ContainsFunc(earlier, func(t store.Token) bool { return t.Hash == ids.HashSecret(secret) }) {
			return err // verifying twice changes nothing
		}
		for _, token := range earlier {
			if _, err := p.accounts.End(tx, publisher, token, "Control of the origin was proved again."); err != nil {
				return err
			}
		}
		_, err = p.accounts.Issue(ctx, tx, publisher, store.Token{Name: publisher.Name, Role: string(publisher.Role), OriginID: origin.ID}, secret, "")
		return err
	})
	return origin, err
}

// Verified returns the origin at a URL, if a token is its publisher's already.
func (p *Publishers) Verified(ctx context.Context, url, secret string) (origin v1.Origin, found bool) {
	publisher, err := p.accounts.Authenticate(secret)
	if err != nil || publisher.Role != v1.Publisher {
		return origin, false
	}
	listed, err := p.origins.History(ctx, publisher, publisher.OriginID)
	return listed.Origin, err == nil && trust.Location(listed.URL) == trust.Location(url) && listed.WithdrawnAt.IsZero()
}

// throttleSubmission limits what a submitter makes the registry fetch. Anyone can
// get a publisher's token, so its holder counts as a stranger. A flood of
// strangers never locks out an organisation.
func (p *Publishers) throttleSubmission(actor access.Actor, client string) error {
	switch {
	case actor.Role == v1.Operator:
		return nil
	case actor.Org != "":
		return failure.Throttle(p.bySubmitter, actor.TokenID, p.view.Now())
	}
	if err := failure.Throttle(p.bySubmitter, client, p.view.Now()); err != nil {
		return err
	}
	return failure.Throttle(p.allStrangers, "", p.view.Now())
}
