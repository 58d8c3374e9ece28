package registry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/ratelimit"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// limits slow the callers whom no operator has vouched for. Each replica counts
// for itself.
type limits struct {
	// submissions is by client address, and allSubmissions over all of them.
	submissions, allSubmissions *ratelimit.Limiter
	// publishers is by origin.
	publishers *ratelimit.Limiter
}

func newLimits() limits {
	return limits{
		submissions:    &ratelimit.Limiter{Burst: 10, Interval: 10 * time.Second},
		allSubmissions: &ratelimit.Limiter{Burst: 100, Interval: time.Second},
		publishers:     &ratelimit.Limiter{Burst: 20, Interval: 10 * time.Second},
	}
}

func (r *Registry) throttle(limiter *ratelimit.Limiter, key string) error {
	if wait := limiter.Take(key, r.now()); wait > 0 {
		return &Error{Kind: RateLimited, Message: "too many requests; wait and try again", RetryAfter: wait}
	}
	return nil
}

// throttlePublisher limits what a publisher's token makes the registry do.
func (r *Registry) throttlePublisher(actor Actor) error {
	if actor.Role != Publisher {
		return nil
	}
	return r.throttle(r.limits.publishers, actor.OriginID)
}

// Challenge says how to prove control of an origin. Nothing is stored for it:
// the proof is a hash of the token, so seeing the proof gives nobody the token.
type Challenge struct {
	URL       string `json:"url"`
	Token     string `json:"token" doc:"Keep this secret. It becomes the origin's publisher token once the proof is verified."`
	Proof     string `json:"proof" doc:"Publish this, as a line of the file or as the TXT record."`
	FileURL   string `json:"file_url"`
	DNSRecord string `json:"dns_record,omitempty"`
}

func proofOf(origin crawler.Origin, secret string) string {
	return fmt.Sprintf("carded-proof=%x", sha256.Sum256([]byte("proof "+origin.Address.String()+" "+secret)))
}

// admitSubmission reads a submitted URL. The client is the caller's network address.
func (r *Registry) admitSubmission(actor Actor, client, url string) (crawler.Origin, error) {
	if err := r.config.Open.maySubmit(actor); err != nil {
		return crawler.Origin{}, err
	}
	if !actor.seesDecisions() {
		if err := r.throttle(r.limits.submissions, client); err != nil {
			return crawler.Origin{}, err
		}
		if err := r.throttle(r.limits.allSubmissions, ""); err != nil {
			return crawler.Origin{}, err
		}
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
	return Challenge{origin.URL, secret, proofOf(origin, secret), origin.ProofURL(), origin.ProofRecord()}, nil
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
	if err := r.config.Crawler.Prove(ctx, r.config.DNS, parsed, proofOf(parsed, secret)); err != nil {
		return origin, errorf(Forbidden, "control of the origin is not proved: %v", err)
	}
	publisher := Actor{Name: "publisher of " + parsed.Site() + parsed.Path}
	err = r.write(ctx, func(tx *store.Tx) error {
		if origin, err = r.register(ctx, tx, publisher, parsed, everyone); err != nil {
			return err
		}
		if _, err := tx.LockOrigin(ctx, origin.ID); err != nil {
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
		_, err = r.issue(ctx, tx, publisher, Token{Name: publisher.Name, Role: string(Publisher), OriginID: origin.ID}, secret, "")
		return err
	})
	return origin, err
}

// publisherReach is what a publisher may revoke.
type publisherReach struct {
	origin    string
	servers   []string
	addresses []string
	// digests says whether one of the servers ever had the target's digest.
	digests bool
}

func (r *Registry) reachOf(ctx context.Context, actor Actor, target trust.Target) (reach publisherReach, err error) {
	if actor.Role != Publisher {
		return reach, nil
	}
	origin, err := r.store.Origin(ctx, actor.OriginID)
	if err != nil {
		return reach, err
	}
	reach.origin = origin.URL
	reach.servers, reach.addresses, reach.digests, err = r.store.OriginReach(ctx, origin.ID, target.Digest)
	return reach, err
}

func (reach publisherReach) includes(target trust.Target) bool {
	switch {
	case target.Origin != "":
		return trust.Location(target.Origin) == trust.Location(reach.origin)
	case target.ServerID != "":
		return slices.Contains(reach.servers, target.ServerID)
	case target.Endpoint != "":
		address, err := card.ParseAddress(target.Endpoint)
		return slices.ContainsFunc(reach.addresses, func(confirmed string) bool {
			pattern, _ := card.ParsePattern(confirmed) // it was confirmed, so it parses
			return pattern.WithoutQuery() == target.Endpoint || err == nil && pattern.Covers(address)
		})
	}
	return !target.Digest.IsZero() && reach.digests
}

// Badge says in a word how a server stands with the registry. It is about no
// organisation's approval.
func (r *Registry) Badge(actor Actor, serverID string) (status string, err error) {
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		server := s.catalog.Server(serverID)
		if err := s.mayShowBadge(actor, server); err != nil {
			return err
		}
		if server == nil || !actor.sees(server.Owner) {
			return noSuch("server")
		}
		switch standing := s.catalog.Standing(everyone, server, now); {
		case standing.Has(trust.ReasonRevoked):
			status = "revoked"
		case standing.Has(trust.ReasonInvalidSignature):
			status = "invalid signature"
		case standing.Has(trust.ReasonDelisted):
			status = "withdrawn"
		case standing.Has(trust.ReasonStale):
			status = "stale"
		case server.SignsOwnAddress():
			status = "signed"
		default:
			status = "listed"
		}
		return nil
	})
	return status, err
}
