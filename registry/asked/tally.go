package asked

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Tally is what one organisation's hosts asked for in vain.
type Tally struct {
	org string
	// servers is by id, and unknown by subject.
	servers, unknown map[string]store.Asked
	// oldest is the earliest of the last questions about the unknown subjects.
	oldest time.Time
}

// All returns an organisation's whole tally.
func (c *Counter) All(ctx context.Context, org string) (*Tally, error) {
	if err := c.Flush(ctx); err != nil {
		return nil, err
	}
	counts, err := c.store.Asked(ctx, org, c.view.Now())
	if err != nil {
		return nil, err
	}
	return c.tally(org, counts)
}

// About returns how often hosts asked for one server. It writes nothing, and reads
// only the subjects that could stand for the server.
func (c *Counter) About(ctx context.Context, org string, server *trust.Server) (store.Asked, error) {
	subjects, domains := subjectsFor(server)
	c.flushing.RLock()
	defer c.flushing.RUnlock()
	counts, err := c.store.AskedAbout(ctx, org, c.view.Now(), subjects, domains)
	if err != nil {
		return store.Asked{}, err
	}
	tally, err := c.tally(org, append(counts, c.unstoredAbout(org, subjects, domains)...))
	return tally.Claim(server), err
}

func (c *Counter) unstoredAbout(org string, subjects, domains []string) (counts []store.Asked) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k, count := range c.unstored {
		inDomain := func(domain string) bool { return strings.Contains(k.subject, domain) }
		if k.org == org && (slices.Contains(subjects, k.subject) || slices.ContainsFunc(domains, inDomain)) {
			counts = append(counts, count)
		}
	}
	return counts
}

// tally gives what was unknown, and is listed now, to its server.
func (c *Counter) tally(org string, counts []store.Asked) (*Tally, error) {
	now := c.view.Now()
	t := &Tally{org: org, servers: map[string]store.Asked{}, unknown: map[string]store.Asked{}, oldest: now}
	return t, c.view.Read(now, func(s *view.State) error {
		for _, count := range counts {
			if locator, wasUnknown := LocatorOf(count.Subject); wasUnknown {
				question, _ := locator.Question() // one that cannot be read stays unknown
				decision := s.Catalog.Decide(org, question, now)
				if decision.Has(trust.ReasonUnknown) {
					t.addUnknown(count)
				}
				count.Subject = decision.ServerID
			}
			if server := s.Catalog.Server(count.Subject); server != nil && !answered(count, server.Baseline(org)) {
				t.addServer(count)
			}
		}
		return nil
	})
}

// answered reports whether an approval came after the last question.
func answered(count store.Asked, baseline *trust.Baseline) bool {
	return baseline != nil && count.LastAt.Before(baseline.At)
}

func (t *Tally) addUnknown(count store.Asked) {
	t.unknown[count.Subject] = count
	if count.LastAt.Before(t.oldest) {
		t.oldest = count.LastAt
	}
}

func (t *Tally) addServer(count store.Asked) {
	earlier := t.servers[count.Subject]
	if earlier.LastAt.After(count.LastAt) {
		count, earlier = earlier, count
	}
	count.Count += earlier.Count
	t.servers[count.Subject] = count
}

// Claim returns the count for a server, and drops from [Tally.Unknown] what the
// server's approval has answered. A subject omits possible secrets, so it may stay
// unknown although the host's own question is now allowed. It is therefore matched
// with the subjects that the server's locators would get.
func (t *Tally) Claim(server *trust.Server) store.Asked {
	if baseline := server.Baseline(t.org); baseline != nil && t.oldest.Before(baseline.At) {
		subjects, _ := subjectsFor(server)
		for _, subject := range subjects {
			if answered(t.unknown[subject], baseline) {
				delete(t.unknown, subject)
			}
		}
	}
	count := t.servers[server.ID]
	count.Subject = server.ID
	return count
}

// Unknown yields the counts for what no server has claimed, in no order.
func (t *Tally) Unknown() iter.Seq[store.Asked] { return maps.Values(t.unknown) }
