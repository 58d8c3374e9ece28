package model_test

import (
	"fmt"
	"time"

	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

const (
	secondCardPath = "/.well-known/mcp/server-card.json"
	// namedCardPath has the first card again, for those who add a card's URL.
	namedCardPath = "/cards/server-card.json"
)

// site is a publisher's origin, and what it serves now.
type site struct {
	*registrytest.Site
	edition
	// addresses are where its server can be. A site has one, and renames its server, or has
	// two, and moves it: to do both at once would make it another server.
	addresses []string
}

func (tr *trial) newSite() *site {
	s, n := &site{Site: tr.registry.Site()}, len(tr.sites)
	tr.aliases = append(tr.aliases, s.URL, fmt.Sprint("site", n))
	for i := range 1 + n%2 {
		s.addresses = append(s.addresses, fmt.Sprintf("%s/s/SECRETKEY%d%d/mcp", s.URL, n, i))
	}
	s.edition = edition{
		name: "com.acme/issues", own: s.addresses[0], launch: pick(tr, sharedPackage, ""), major: 1, repository: pick(tr, ourRepository, ""), tagged: true,
	}
	if n > 0 && tr.oneIn(2) {
		s.foreign = tr.sites[0].own
	}
	tr.serve(s)
	return s
}

var signingEpoch = time.Now().Add(-24 * time.Hour)

func (tr *trial) serve(s *site) {
	first := s.Card()
	first.Name, first.Version, first.Endpoints = s.name, "", []string{s.own}
	second := first
	first.Version = fmt.Sprint(s.major, ".0.0")
	if s.foreign != "" {
		first.Endpoints = append(first.Endpoints, s.foreign)
	}
	if s.launch != "" {
		first.Packages = []string{s.launch}
	}
	if s.writes {
		first.Scopes = append(first.Scopes, "issues:write")
	}
	if s.deletes {
		first.Tools = append(first.Tools, "delete")
	}
	if s.extra {
		second.Tools = append(second.Tools, "extra")
	}
	s.Put(secondCardPath, second.JSON())
	bundle := tr.sign(s.edition, first)
	for _, path := range []string{registrytest.CardPath, namedCardPath} {
		s.Put(path, first.JSON())
		s.Remove(path + crawler.BundleSuffix)
		if bundle != nil {
			s.Put(path+crawler.BundleSuffix, bundle)
		}
	}
}

func (tr *trial) sign(e edition, card registrytest.Card) []byte {
	if e.repository == "" {
		return nil
	}
	ref := "refs/heads/main"
	if e.tagged {
		ref = "refs/tags/v1"
	}
	if e.broken {
		card.Description = "another card"
	}
	bundle, err := tr.registry.Sigstore.Sign(card.JSON(), sigstoretest.GitHubWorkflow(e.repository, ref), signingEpoch.Add(time.Duration(e.signedAt)*time.Minute))
	tr.must(err)
	return bundle
}

// seenFrom returns what a crawl of one of the site's origins finds.
func (s *site) seenFrom(origin string) edition {
	e := s.edition
	e.paired = origin != s.URL+namedCardPath
	e.extra = e.extra && e.paired
	return e
}

// change alters one thing, since an edition that is drawn afresh is seldom allowed. Most
// changes toggle, so a server shrinks back as often as it grows.
func (tr *trial) change(s *site) {
	s.broken, s.tagged = false, true
	s.signedAt++
	switch pick(tr, "scope", "tool", "tool", "extra", "major", "identity", "identity", "foreign", "foreign", "signature", "signature") {
	case "scope":
		s.writes = !s.writes
	case "tool":
		s.deletes = !s.deletes
	case "extra":
		s.extra = !s.extra
	case "major":
		s.major = 3 - s.major
	case "identity":
		if len(s.addresses) == 1 {
			s.name = pick(tr, "com.acme/issues", "com.acme/tickets", "org.other/bugs")
		}
		s.own = pick(tr, s.addresses...)
	case "foreign":
		s.foreign = ""
		if other := pick(tr, tr.sites...); other != s {
			s.foreign = other.own
		}
	case "signature":
		tr.changeSignature(s)
	}
	tr.serve(s)
}

func (tr *trial) changeSignature(s *site) {
	switch pick(tr, "signer", "ours", "branch", "rollback", "break") {
	case "signer":
		s.repository = pick(tr, "", "acme/other", "evil/issues")
	case "ours":
		s.repository = ourRepository
	case "branch":
		s.tagged, s.writes = false, !s.writes
	case "rollback":
		s.signedAt -= 3
	case "break":
		s.broken = s.repository != ""
	}
}
