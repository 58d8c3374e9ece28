package verify_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// FuzzVerify splices bytes into genuine bundles. Every fuzzing process has its own
// instance, so a whole bundle as input would be foreign to all but one of them
// and fail at the first check.
func FuzzVerify(f *testing.F) {
	in, key := must(sigstoretest.New()), must(sigstoretest.NewKey())
	v := trusting(f, in, key)
	genuine := [][]byte{
		must(in.Sign(document, release, signedAt)),
		must(in.Attest(document, release, signedAt)),
		must(in.SignWithKey(document, key, signedAt)),
		must(in.AttestWithKey(document, key, signedAt)),
	}
	for i := range uint8(len(genuine)) {
		f.Add(i, uint16(0), uint16(0), "")
		f.Add(i, uint16(900), uint16(1), "A")
		f.Add(i, uint16(0), uint16(0xffff), `{"mediaType":"\u0000\u001b[2J\u202e`+strings.Repeat("x", 600)+`"}`)
	}

	f.Fuzz(func(t *testing.T, pick uint8, at, drop uint16, insert string) {
		original := string(genuine[int(pick)%len(genuine)])
		start := int(at) % len(original)
		bundle := []byte(original[:start] + insert + original[min(start+int(drop), len(original)):])

		if got := v.Verify(t.Context(), []byte("never signed"), bundle); got.Status == card.Valid {
			t.Fatalf("valid for a document that no one signed: %s", bundle)
		}
		got := v.Verify(t.Context(), document, bundle)
		if got.Status == card.Valid {
			if (got.Subject != release.Subject && got.Key != key.Fingerprint()) || !got.SignedAt.Equal(signedAt) {
				t.Fatalf("recorded %#v from %s", got, bundle)
			}
			return
		}
		wantRejected(t, got, got.Status, "")
		unprintable := strings.ContainsFunc(got.Problem, func(r rune) bool { return !unicode.IsPrint(r) })
		if unprintable || !utf8.ValidString(got.Problem) || utf8.RuneCountInString(got.Problem) > 500 {
			t.Fatalf("the problem is not one short line: %q", got.Problem)
		}
	})
}
