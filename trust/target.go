package trust

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// Target is what a revocation names. Exactly one of its kinds is set.
type Target struct {
	Endpoint string           `json:"endpoint,omitempty" example:"https://mcp.example.com/mcp" doc:"A URL or URL template. Its scheme and query are ignored."`
	Origin   string           `json:"origin,omitempty" doc:"Any URL on a site, for the whole site, or the id of one origin."`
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
		return "signer " + t.Signer.String() + t.signerBounds()
	}
	return "version " + t.Digest.Short()
}

// signerBounds words, in brackets, what else narrows a revoked signer.
func (t Target) signerBounds() string {
	var bounds []string
	for _, part := range [][2]string{{"of ", t.Signer.Repository}, {"at ", t.Signer.Ref}, {"issuer ", t.Signer.Issuer}} {
		if part[1] != "" && part[1] != t.Signer.String() {
			bounds = append(bounds, part[0]+part[1])
		}
	}
	if !t.Since.IsZero() {
		bounds = append(bounds, "for what it signed since "+Timestamp(t.Since))
	}
	if bounds == nil {
		return ""
	}
	return " (" + strings.Join(bounds, ", ") + ")"
}

// Same reports whether two canonical targets are spellings of one thing.
func (t Target) Same(other Target) bool {
	switch {
	case t.Endpoint != "" && other.Endpoint != "":
		return shapeOf(t.Endpoint) == shapeOf(other.Endpoint)
	case t.Origin != "" && other.Origin != "":
		return t.site() == other.site() && (t.site() != "" || Location(t.Origin) == Location(other.Origin))
	case t.Package != "" && other.Package != "":
		a, _ := launch.ParsePackage(t.Package) // canonical ones parse
		b, _ := launch.ParsePackage(other.Package)
		return a.Name() == b.Name() && a.SameVersion(b)
	case t.Signer != nil && other.Signer != nil:
		a, b := *t.Signer, *other.Signer
		a.Repository, b.Repository = strings.ToLower(a.Repository), strings.ToLower(b.Repository)
		return a == b && t.Since.Unix() == other.Since.Unix()
	}
	return t == other
}

var variable = regexp.MustCompile(`\{[^}]*\}`)

// shapeOf returns an endpoint's location, with the same name for every variable.
func shapeOf(endpoint string) string {
	pattern, _ := card.ParsePattern(variable.ReplaceAllString(endpoint, "{v}"))
	location, _ := pattern.Location()
	return location
}

// Location returns a URL without its scheme and query, or "" if it is none.
func Location(url string) string {
	address, _ := card.ParseAddress(url)
	return address.Location()
}

// siteOf names the site that an address is on. A domain is one site with and without
// "www.", and on every port. Each port of an IP address or of localhost is a site of its
// own, since they may belong to different people.
func siteOf(a card.Address) string {
	if a.IsMachine() {
		return card.Address{Host: a.Host, Port: a.Port}.Location()
	}
	if bare, found := strings.CutPrefix(a.Host, "www."); found && a.Domain() != a.Host {
		return bare
	}
	return a.Host
}

// siteAt is [siteOf] for a URL or a template. It returns "" for what is neither.
func siteAt(url string) string {
	pattern, _ := card.ParsePattern(url)
	address, _ := pattern.Address()
	return siteOf(address)
}

// site returns the site that the target names as a whole, as an origin without a path does.
func (t Target) site() string {
	if address, err := card.ParseAddress(t.Origin); err == nil && address.Path == "" {
		return siteOf(address)
	}
	return ""
}

// coversOrigin reports whether the target names the origin with a URL.
func (t Target) coversOrigin(url string) bool {
	if site := t.site(); site != "" {
		return siteAt(url) == site
	}
	return t.Origin != "" && Location(t.Origin) == Location(url)
}

// includes reports whether the target's URL stands for all that a listed one does.
func (t Target) includes(url string) bool {
	if site := t.site(); site != "" {
		return siteAt(url) == site
	}
	return standsFor(t.Endpoint+t.Origin, url)
}

// overlaps reports whether the target's URL includes a listed one, or fits that template.
func (t Target) overlaps(url string) bool {
	return t.includes(url) || t.site() == "" && standsFor(url, t.Endpoint+t.Origin)
}

// standsFor reports whether a URL or template covers all of another, whatever their
// schemes and queries.
func standsFor(wide, narrow string) bool {
	pattern, err := card.ParsePattern(wide)
	other, otherErr := card.ParsePattern(narrow)
	address, _ := other.Address() // a template's has a plain word in place of each variable
	return err == nil && otherErr == nil && pattern.Covers(address)
}

// siteTemplates stand for every address on the target's site, for hosts that match
// nothing but addresses. A variable scheme lets the other variables take any text.
func (t Target) siteTemplates() (all []string) {
	site := t.site()
	if site == "" {
		return nil
	}
	authorities := []string{site}
	if address, _ := card.ParseAddress(t.Origin); !address.IsMachine() {
		authorities = append(authorities, "www."+site, site+":{port}", "www."+site+":{port}")
	}
	for _, authority := range authorities {
		all = append(all, "{scheme}://"+authority, "{scheme}://"+authority+"/{path}")
	}
	return all
}
