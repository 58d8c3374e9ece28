package signed_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/signed"
)

const org, otherOrg = "acme", "globex"

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOpen(t *testing.T) {
	t.Parallel()
	newKey := func(seed byte) signed.Key {
		return signed.NewKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	}
	key := newKey(1)
	claims := signed.Claims{Audience: signed.Audience(org), IssuedAt: now.Unix(), ExpiresAt: now.Add(time.Hour).Unix(), Sequence: 3}
	list := signed.NewRevocationList(claims, []*trust.Revocation{{ID: "kept", Sequence: 5}, {ID: "lifted", Sequence: 7, LiftedAt: now}})
	genuine := must(key.Sign(list))
	parts, emptied := strings.Split(genuine, "."), strings.Split(must(key.Sign(signed.NewRevocationList(claims, nil))), ".")

	for name, tt := range map[string]struct {
		jws, org string
		seen     int64
		age      time.Duration
		want     error
	}{
		"genuine":              {jws: genuine, org: org, seen: 7},
		"older":                {jws: genuine, org: org, seen: 8, want: signed.ErrOlder},
		"expired":              {jws: genuine, org: org, age: time.Hour, want: signed.ErrExpired},
		"another organisation": {jws: genuine, org: otherOrg, want: signed.ErrForeign},
		"not the operator's":   {jws: genuine, want: signed.ErrForeign},
		"another key":          {jws: must(newKey(2).Sign(list)), org: org, want: signed.ErrForged},
		"tampered":             {jws: parts[0] + "." + emptied[1] + "." + parts[2], org: org, want: signed.ErrForged},
		"alg none":             {jws: "eyJhbGciOiJub25lIn0." + parts[1] + ".", org: org, want: signed.ErrForged},
		"empty":                {org: org, want: signed.ErrForged},
	} {
		t.Run(name, func(t *testing.T) {
			want := signed.Expectation{Keys: jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}}, Org: tt.org, Sequence: tt.seen, Now: now.Add(tt.age)}
			var got signed.RevocationList
			if err := signed.Open(tt.jws, want, &got); !errors.Is(err, tt.want) {
				t.Fatalf("got %v, want %v", err, tt.want)
			}
			if tt.want == nil && (len(got.Revocations) != 1 || got.Revocations[0].ID != "kept" || len(got.Lifted) != 1) {
				t.Errorf("read %+v", got)
			}
		})
	}
}
