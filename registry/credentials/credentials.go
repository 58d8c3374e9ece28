// Package credentials gets, keeps and renews what an organisation's origins are crawled with.
//
// A secret leaves this package only for a crawl of its endpoint, and for the issuer that
// gave it. It is stored encrypted, with keys derived from the signing keys.
package credentials

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/internal/oauthclient"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/alert"
	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
)

// Keys gives the keys that encrypt, by the ids of the signing keys that they come from.
// Current names those to encrypt with.
type Keys interface {
	DerivedKeys(purpose string) (held map[string][]byte, current []string)
}

// Keeper holds the organisations' credentials.
type Keeper struct {
	store   *store.Store
	view    *view.View
	gate    *access.Gate
	alerts  *alert.Alerts
	keys    Keys
	crawler crawler.Crawler
}

// New returns a keeper that reaches servers and issuers only as the crawler may.
func New(db *store.Store, v *view.View, gate *access.Gate, alerts *alert.Alerts, keys Keys, c crawler.Crawler) *Keeper {
	return &Keeper{db, v, gate, alerts, keys, c}
}

// value is what is encrypted of a credential: its headers, or else its grant.
type value struct {
	// URL is the endpoint as it is requested.
	URL    string            `json:"url"`
	Header http.Header       `json:"header,omitempty"`
	Grant  oauthclient.Grant `json:"grant,omitzero"`
	// Refusal is how the issuer refused the refresh token, which is then never sent again.
	Refusal string `json:"refusal,omitempty"`
}

func bindingOf(row store.Credential) binding {
	return binding{"credential", row.ID, row.OriginID, row.Org, row.Endpoint}
}

// Obtained is a credential that has yet to be stored, for an organisation's own origin.
type Obtained struct {
	Org    string
	Origin crawler.Origin
	kind   v1.CredentialKind
	value  value
}

// Put stores a credential in place of any that its origin had. The origin must be locked.
func (k *Keeper) Put(tx *store.Tx, actor access.Actor, originID string, obtained Obtained) (*v1.Credential, error) {
	endpoint, err := crawler.ParseOrigin(obtained.value.URL)
	if err != nil {
		return nil, err
	}
	row := store.Credential{
		ID: ids.New("crd"), OriginID: originID, Org: obtained.Org, Endpoint: endpoint.String(), Kind: string(obtained.kind),
		Issuer: obtained.value.Grant.Issuer, HeaderNames: slices.Sorted(maps.Keys(obtained.value.Header)), AddedBy: actor.Name, AddedAt: k.view.Now(),
	}
	if row.Sealed, err = seal(k.keys, obtained.value, bindingOf(row)); err != nil {
		return nil, err
	}
	tx.PutCredential(row)
	return Describe(row), trail.Record(tx, row.AddedAt, actor, trail.Act{Org: row.Org, Action: "credential.added", Subject: originID}, Describe(row))
}

// Describe returns all that may be shown of a credential.
func Describe(row store.Credential) *v1.Credential {
	return &v1.Credential{
		Kind: v1.CredentialKind(row.Kind), Endpoint: row.Endpoint, Issuer: row.Issuer, Headers: row.HeaderNames,
		AddedBy: row.AddedBy, AddedAt: row.AddedAt, Problem: row.Problem, FailingSince: row.FailingSince,
	}
}

// Record stores how a locked origin's credential fared in a crawl. It alerts the
// organisation when one begins to fail, and not again until it has worked.
func (k *Keeper) Record(ctx context.Context, tx *store.Tx, row store.Credential, outcome crawler.CredentialOutcome) error {
	wasFailing := row.Problem != ""
	switch {
	case outcome.Problem != "" && !wasFailing:
		row.Problem, row.FailingSince = outcome.Problem, k.view.Now()
		tx.SetCredentialHealth(row)
		return k.alerts.Announce(ctx, tx, row.Org, v1.EventCredentialFailed, failureAlert(row))
	case outcome.Problem != "":
		row.Problem = outcome.Problem
		tx.SetCredentialHealth(row)
	case outcome.Worked && wasFailing:
		row.Problem, row.FailingSince = "", time.Time{}
		tx.SetCredentialHealth(row)
	}
	return nil
}

func failureAlert(row store.Credential) v1.Alert {
	endpoint, _ := card.ParseAddress(row.Endpoint) // it was stored in canonical form
	endpoint.Query = ""                            // it may hold a key
	credential := Describe(row)
	credential.Endpoint = endpoint.String()
	return v1.Alert{
		Message:  fmt.Sprintf("The credential for %s fails, so what was last seen with it will go stale: %s.", endpoint, row.Problem),
		OriginID: row.OriginID, Credential: credential,
	}
}

// Reseal encrypts every credential for the signing keys that are new, so that the old
// ones can leave the key file. One that it cannot open fails at its next crawl.
func (k *Keeper) Reseal(ctx context.Context, log *slog.Logger) error {
	rows, err := k.store.AllCredentials(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		if !lacksKey(k.keys, row.Sealed) {
			continue
		}
		opened, err := unseal[value](k.keys, row.Sealed, bindingOf(row))
		if err != nil {
			log.Warn("cannot open a credential", "origin", row.OriginID, "error", err)
			continue
		}
		resealed, err := seal(k.keys, opened, bindingOf(row))
		if err == nil {
			err = k.store.Reseal(ctx, row, resealed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
