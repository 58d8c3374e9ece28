package trust_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/carded-mcp/carded/trust"
)

func TestOpen(t *testing.T) {
	t.Parallel()
	newKey := func(seed byte) trust.Key {
		return trust.NewKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	}
	key := newKey(1)
	claims := trust.Claims{Audience: trust.Audience(org), IssuedAt: now.Unix(), ExpiresAt: now.Add(time.Hour).Unix(), Sequence: 3}
	list := trust.NewRevocationList(claims, []*trust.Revocation{{ID: "kept", Sequence: 5}, {ID: "lifted", Sequence: 7, LiftedAt: now}})
	genuine := must(key.Sign(list))
	parts, emptied := strings.Split(genuine, "."), strings.Split(must(key.Sign(trust.NewRevocationList(claims, nil))), ".")

	for name, tt := range map[string]struct {
		jws, org string
		seen     int64
		age      time.Duration
		want     error
	}{
		"genuine":              {jws: genuine, org: org, seen: 7},
		"older":                {jws: genuine, org: org, seen: 8, want: trust.ErrOlder},
		"expired":              {jws: genuine, org: org, age: time.Hour, want: trust.ErrExpired},
		"another organisation": {jws: genuine, org: otherOrg, want: trust.ErrForeign},
		"not the operator's":   {jws: genuine, want: trust.ErrForeign},
		"another key":          {jws: must(newKey(2).Sign(list)), org: org, want: trust.ErrForged},
		"tampered":             {jws: parts[0] + "." + emptied[1] + "." + parts[2], org: org, want: trust.ErrForged},
		"alg none":             {jws: "eyJhbGciOiJub25lIn0." + parts[1] + ".", org: org, want: trust.ErrForged},
		"empty":                {org: org, want: trust.ErrForged},
	} {
		t.Run(name, func(t *testing.T) {
			want := trust.Expectation{Keys: jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}}, Org: tt.org, Sequence: tt.seen, Now: now.Add(tt.age)}
			var got trust.RevocationList
			if err := trust.Open(tt.jws, want, &got); !errors.Is(err, tt.want) {
				t.Fatalf("got %v, want %v", err, tt.want)
			}
			if tt.want == nil && (len(got.Revocations) != 1 || got.Revocations[0].ID != "kept" || len(got.Lifted) != 1) {
				t.Errorf("read %+v", got)
			}
		})
	}
}
