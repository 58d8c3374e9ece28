package trust

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Target is what a revocation names. Exactly one of its kinds is set.
type Target struct {
	Endpoint string           `json:"endpoint,omitempty" doc:"A URL or URL template. Its scheme and query are ignored."`
	Origin   string           `json:"origin,omitempty" doc:"The URL or id of an origin."`
	ServerID string           `json:"server_id,omitempty"`
	Digest   card.Fingerprint `json:"digest,omitzero"`
	Signer   *SignerPattern   `json:"signer,omitempty"`
	// Since limits a signer's revocation to what was signed at or after it.
	Since   time.Time `json:"since,omitzero" doc:"With signer: only what was signed at or after this time."`
	Package string    `json:"package,omitempty" doc:"A package URL. Without a version it covers them all."`
}

// Canonical checks the target and returns it in the form that is stored. It
// drops the query from a URL, and with it any credential.
func (t Target) Canonical() (Target, error) {
	kinds := 0
	for _, set := range []bool{t.Endpoint != "", t.Origin != "", t.ServerID != "", !t.Digest.IsZero(), t.Signer != nil, t.Package != ""} {
		if set {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		return t, errors.New("name exactly one of endpoint, origin, server_id, digest, signer and package")
	case !t.Since.IsZero() && t.Signer == nil:
		return t, errors.New("since goes only with signer")
	case t.Endpoint != "":
		pattern, err := card.ParsePattern(t.Endpoint)
		if err != nil {
			return t, fmt.Errorf("endpoint: %w", err)
		}
		if pattern.Domain() == "" {
			return t, errors.New("endpoint: a variable may not stand for the domain")
		}
		t.Endpoint = pattern.WithoutQuery()
	case t.Origin != "":
		address, err := card.ParseAddress(t.Origin)
		if err != nil {
			return t, fmt.Errorf("origin: %w", err)
		}
		t.Origin = address.Site() + address.Path
	case t.Package != "":
		pkg, err := launch.ParsePackage(t.Package)
		if err != nil {
			return t, err
		}
		if pkg.Version != "" && !pkg.Pinned() {
			return t, errors.New("package: give one exact version, or none to revoke them all")
		}
		t.Package = pkg.String()
	case t.Signer != nil:
		return t, t.Signer.Check()
	}
	return t, nil
}

// String names the target for a person.
func (t Target) String() string {
	switch {
	case t.Endpoint != "":
		return "endpoint " + t.Endpoint
	case t.Origin != "":
		return "origin " + t.Origin
	case t.ServerID != "":
		return "server " + t.ServerID
	case t.Package != "":
		return "package " + t.Package
	case t.Signer != nil:
		return "signer " + t.Signer.String()
	}
	return "version " + t.Digest.Short()
}

// Revocation forbids a target until it is lifted.
type Revocation struct {
	ID string `json:"id"`
	// Org is the only organisation that it holds for, or empty for all.
	Org string `json:"org,omitempty"`
	// Publisher is the origin whose publisher made the revocation. It then holds
	// only for the confirmed addresses of that origin.
	Publisher string `json:"publisher,omitempty"`
	Target
	Reason    string    `json:"reason"`
	RevokedAt time.Time `json:"revoked_at"`
	// LiftedAt is set once the revocation no longer holds.
	LiftedAt time.Time `json:"lifted_at,omitzero"`

	// Addresses are all that were ever confirmed for a revoked server or origin.
	Addresses []string `json:"addresses,omitempty"`
	// Launches are the packages and commands of a revoked server or origin. They are
	// denied under any name.
	Launches []RevokedLaunch `json:"launches,omitempty"`
	// Versions gives, for each server that had a revoked digest, the number of
	// the last version with it. Only approving a later one ends the denial.
	Versions map[string]int `json:"versions,omitzero"`
	// Sequence never falls, and grows when the revocation or its reach changes.
	Sequence int64 `json:"-"`
	// Recorded orders revocations and liftings as they were committed.
	Recorded int64 `json:"-"`
}

// RevokedLaunch is a package or a command that a revoked server has listed.
type RevokedLaunch struct {
	Locator
	// Owner is the only organisation that may see the server, and so the only one for
	// which this is denied. It is empty for all.
	Owner string `json:"owner,omitempty"`
}

// AddLaunches adds a revoked server's packages and commands, less any secret in them. A
// publisher's revocation gets none, since any card can list anyone's package.
func (r *Revocation) AddLaunches(owner string, packages, commands []string) {
	if r.Publisher != "" {
		return
	}
	for _, l := range launchesByKey(packages, commands) {
		revoked := RevokedLaunch{Locator{Package: l.Key}, owner}
		if command, err := launch.ParseCommand(l.Command); err == nil {
			revoked.Locator = Locator{Command: launch.Redact(command).String()}
		}
		if !slices.Contains(r.Launches, revoked) {
			r.Launches = append(r.Launches, revoked)
		}
	}
}

// OwnAddresses keeps those of an origin's confirmed addresses that lie on its own
// site. The rest were lent by sites that can take them back, so a publisher's
// revocation reaches them only through its own listing, and only while that is confirmed.
func OwnAddresses(origin string, confirmed []string) []string {
	site, _ := card.ParseAddress(origin) // one that does not parse speaks for nothing
	return slices.DeleteFunc(confirmed, func(address string) bool {
		pattern, err := card.ParsePattern(address)
		return err != nil || !pattern.Within(site)
	})
}

// HoldsFor reports whether the revocation concerns an organisation.
func (r *Revocation) HoldsFor(org string) bool { return r.Org == "" || r.Org == org }

// reaches reports whether the revocation may touch a listing that it names.
func (r *Revocation) reaches(org string, m match) bool {
	return r.HoldsFor(org) && (r.Publisher == "" || r.Publisher == m.server.OriginID && slices.Contains(m.server.Confirmed, m.endpoint))
}

func (r *Revocation) coversSignature(s card.Signature) bool {
	// Logs record whole seconds, so all of the second that holds Since counts.
	return r.Signer.Matches(s) && !s.SignedAt.Before(r.Since.Truncate(time.Second))
}

// Explanation is the reason that a decision gives for the revocation.
func (r *Revocation) Explanation() Reason {
	return Reason{ReasonRevoked, fmt.Sprintf("The %s is revoked: %s", card.Printable(r.String()), card.Printable(r.Reason))}
}
