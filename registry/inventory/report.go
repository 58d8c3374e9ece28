package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

const (
	// maxNameLength is the most characters kept of the name of a machine, a user or a host.
	maxNameLength = 100
	// maxReleaseBytes keeps a release within what PostgreSQL can index.
	maxReleaseBytes = 1000
)

// report is a report in the registry's own terms: by its clock, its names and its servers.
type report struct {
	org, tokenID string
	witness      store.Witness
	at           time.Time
	seen         []v1.Seen
	files        []card.Fingerprint

	// The writer sets leftOut, and then sends on done.
	leftOut int
	done    chan error
}

var errBusy = failure.New(failure.Unavailable, "the inventory cannot take the report now; send it again later")

// Record returns once a report is stored, so a sender that gets an error still has it.
func (inv *Inventory) Record(ctx context.Context, actor access.Actor, org string, sent v1.SightingReport) (v1.SightingReceipt, error) {
	r, err := inv.read(actor, org, sent)
	if err != nil {
		return v1.SightingReceipt{}, err
	}
	select {
	case inv.waiting <- r:
	default:
		return v1.SightingReceipt{}, errBusy
	}
	select {
	case err := <-r.done:
		return v1.SightingReceipt{LeftOut: r.leftOut}, err
	case <-inv.stopped:
		return v1.SightingReceipt{}, errBusy
	case <-ctx.Done():
		return v1.SightingReceipt{}, ctx.Err()
	}
}

func (inv *Inventory) read(actor access.Actor, org string, sent v1.SightingReport) (*report, error) {
	if err := inv.gate.EnterOrg(actor, access.Consult, org); err != nil {
		return nil, err
	}
	now, horizon := inv.view.Now(), inv.horizon()
	r := &report{org: org, tokenID: actor.TokenID, witness: witnessOf(actor, org, sent), at: now, files: sent.Files, done: make(chan error, 1)}
	ours := func(theirs time.Time) time.Time {
		return now.Add(-max(0, sent.SentAt.Sub(cmp.Or(theirs, sent.SentAt))))
	}
	for _, seen := range sent.Seen {
		seen.LastAt, seen.FirstAt, seen.EndedAt = ours(seen.LastAt), ours(cmp.Or(seen.FirstAt, seen.LastAt)), ours(cmp.Or(seen.EndedAt, seen.LastAt))
		seen.FirstAt, seen.EndedAt = later(horizon, earlier(seen.FirstAt, seen.LastAt)), later(seen.EndedAt, seen.LastAt)
		if seen.LastAt.Before(horizon) {
			continue
		}
		seen.Use, seen.Host = seen.Concealed(), cmp.Or(plainName(seen.Host), "unknown")
		if len(seen.String()) > maxReleaseBytes || failure.CheckText("", seen.String(), false) != nil {
			seen.Locator = trust.Locator{}
		}
		// The view is taken for one at a time, so that a long report holds up no revocation.
		err := inv.view.Read(now, func(s *view.State) error {
			server := s.Catalog.ServerOf(org, seen.Use, now)
			seen.ServerID = ""
			if server != nil {
				seen.ServerID = server.ID
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		r.seen = append(r.seen, seen)
	}
	return r, nil
}

// witnessOf believes a report's names only where the token has none. Such a device is one
// of that token's own, so no token can write as a device of another.
func witnessOf(actor access.Actor, org string, sent v1.SightingReport) store.Witness {
	if ids.Is(store.DevicePrefix, actor.TokenID) {
		return store.Witness{DeviceID: actor.TokenID, Device: actor.Name, Person: actor.Person, Verified: true}
	}
	w := store.Witness{Device: cmp.Or(plainName(sent.Machine), "unknown"), Person: plainName(sent.User)}
	w.DeviceID = hashID("unv", org, actor.TokenID, w.Device, w.Person)
	return w
}

func plainName(name string) string {
	runes := []rune(card.Printable(strings.TrimSpace(name)))
	return string(runes[:min(len(runes), maxNameLength)])
}

func hashID(prefix string, parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return prefix + "_" + hex.EncodeToString(sum[:12])
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
