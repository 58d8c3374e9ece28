package card_test

import (
	"crypto/sha256"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

var canonicalForms = map[string]string{
	`{ "b": [2, 1], "a": null, "B": true }`: `{"B":true,"a":null,"b":[2,1]}`,
	`"\u00e9\/\u0000\n<\u2028"`:             "\"é/\\u0000\\n<\u2028\"",
	`[1.0, 10e-1, 1E2, -0, 0.0e5, -0.050]`:  `[1,1,100,0,0,-0.05]`,
	`[9007199254740993, 1e400, 1.5e-30]`:    `[9007199254740993,1e400,15e-31]`,
}

func TestCanonicalJSON(t *testing.T) {
	for text, want := range canonicalForms {
		got, _ := card.Canonical(text)
		check(t, text, got, want)
	}
}

// Approvals and hosts store these values. If this test fails, the format needs a
// new version prefix, not new expectations.
func TestStoredFormats(t *testing.T) {
	s := server(t, acme(`"version":"1.2.0","tools":[{"name":"search","icons":[],"inputSchema":{"required":["q","n"],"maximum":1.0}}]`))
	hash := func(text string) string { return card.Fingerprint(sha256.Sum256([]byte(text))).String() }

	tool := s.Facts.Of(card.KindTool)[0].Fingerprint.String()
	check(t, "tool fingerprint", tool, "v1:sha256:4f1842245b33ac49cad3b2f0bc0a3a0349d5343f39cc42c677f60afc1fddd5df")
	check(t, "what the fingerprint hashes", tool, hash(`{"inputSchema":{"maximum":1,"required":["n","q"]},"name":"search"}`))

	check(t, "digest", s.Digest().String(), "v1:sha256:6ba191cd63afdd185726462d0b3773420e3e4e5b54be92f385d7e3e9f6530122")
	check(t, "what the digest hashes", s.Digest().String(), hash(`["acme","1.2.0",`+
		`["endpoint","`+endpoint+`","`+hash(`{"transport":"http","url":"`+endpoint+`"}`)+`",2],`+
		`["major_version","1","`+hash(`"1"`)+`",2],["tool","search","`+tool+`",2],["tool_list","","`+hash(`""`)+`",2]]`))
}

func TestAServerSurvivesJSON(t *testing.T) {
	want := merged(t, listing(t, cardURL, acme(`"tools":[{"name":"a\u0000<","n":9007199254740993}]`)).WithSignature(signature("acme", 1)))
	var got card.Surface
	if err := json.Unmarshal(must(json.Marshal(want)), &got); err != nil {
		t.Fatal(err)
	}
	check(t, "digest", got.Digest(), want.Digest())
	check(t, "signatures are equal", got.Signatures.Equal(want.Signatures), true)
	check(t, "changes", card.Diff(want, got), card.Changes{})
}

func TestBadFingerprints(t *testing.T) {
	good := card.Fingerprint{}.String()
	for _, text := range []string{"", good[3:], "v2" + good[2:], good + "00", good[:len(good)-1] + "g"} {
		if err := new(card.Fingerprint).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was taken for a fingerprint", text)
		}
	}
}
