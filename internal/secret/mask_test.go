package secret_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/carded-mcp/carded/internal/secret"
)

func TestAMaskHidesEachSpellingOfASecret(t *testing.T) {
	mask := secret.NewMask("Bearer k3y/with+signs=", "eu", "")
	for text, want := range map[string]string{
		"bad key k3y/with+signs=.":             "bad key [credential].",
		"you sent Bearer k3y/with+signs=":      "you sent [credential]",
		`{"a":"k3y\/with\u002Bsigns\u003d"}`:   `{"a":"[credential]"}`,
		"?key=k3y%2Fwith%2bsigns%3D&region=eu": "?key=[credential]&region=eu",
		"data: k3y/with+signs=\r\n\r\nk3y":     "data: [credential]\r\n\r\nk3y",
	} {
		streamed, err := io.ReadAll(mask.Reader(iotest.OneByteReader(strings.NewReader(text))))
		if got := mask.Text(text); got != want || string(streamed) != want || err != nil {
			t.Errorf("%q became %q, and as a stream %q (%v); want %q", text, got, streamed, err, want)
		}
	}
}
