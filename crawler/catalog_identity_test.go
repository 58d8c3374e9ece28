package crawler_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/carded-mcp/carded/card"
)

func TestWhoseTrustManifestCounts(t *testing.T) {
	t.Parallel()
	const id = "urn:air:acme.example:mcp:issues"
	document := localCard("acme", "read")
	bundle := sign(document)
	for _, test := range []struct {
		id, identity, subject string
		valid                 bool
	}{
		{id, "did:web:acme.example", "", true},
		{id, "did:web:acme.example", id, true},
		{id, id, "", true},
		{id, "did:web:ACME.example%3A8443:teams:a", "", true},
		{id, "spiffe://acme.example/issues", "", true},
		{"https://acme.example/ids/7", "did:web:acme.example", "", true},
		{id, "did:web:acme.example", "urn:air:acme.example:mcp:other", false},
		{id, "did:web:evil.example", "", false},
		{id, "did:web:acme.example.evil.example", "", false},
		{id, "did:web:notacme.example", "", false},
		{id, "did:web:docs.acme.example", "", false},
		{id, "did:web:evil.example:acme.example", "", false},
		{id, "did:web:acme.example%40evil.example", "", false},
		{id, "https://acme.example@evil.example", "", false},
		{id, "did:web:\u0430cme.example", "", false},
		{"urn:air:kelvin.example:a", "did:web:\u212aelvin.example", "", false},
		{id, "urn:air:acme.example:mcp:other", "", false},
		{id, "", "", false},
		{"issues", "did:key:z6Mk", "", false},
	} {
		got := watchFiles(t, fstest.MapFS{
			"card.json": file(document), "proof.json": file(bundle),
			catalogPath[1:]: file(catalogOf(fmt.Sprintf(`{"identifier":%q,"type":"application/mcp-server-card+json","url":"/card.json","trustManifest":
				{"identity":%q,"subject":{"identifier":%q},"attestations":[{"type":"sigstore","uri":"/proof.json"}]}}`, test.id, test.identity, test.subject))),
		}).crawl()
		if test.valid {
			check(t, test.identity, status(got.only()), card.Valid)
			checkList(t, test.identity, got.codes())
		} else {
			check(t, test.identity, status(got.only()), card.Unsigned)
			checkList(t, test.identity, got.codes(), card.ProblemBadCatalog)
		}
	}
}
