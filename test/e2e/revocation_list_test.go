package e2e

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/carded-mcp/carded/trust/signed"
)

const (
	keysPath        = "/.well-known/jwks.json"
	revocationsPath = "/v1/revocations.jws"
)

// openRevocations fetches the public list, and verifies it under pinned keys.
func openRevocations(t *testing.T, in *instance, keys string) signed.RevocationList {
	t.Helper()
	var list signed.RevocationList
	want := signed.Expectation{Keys: decode[jose.JSONWebKeySet](t, keys), Now: time.Now()}
	noError(t, signed.Open(in.get(t, revocationsPath, ""), want, &list))
	return list
}

func TestTheRevocationListVerifiesOutsideGo(t *testing.T) {
	t.Parallel()
	verifier := newScript(t, "verify-list.mjs")
	in := serve(t)
	in.revoke(t, exampleEndpoint)
	keys, list := in.get(t, keysPath, ""), in.get(t, revocationsPath, "")

	payload := verifier.run(t, exitOK, list, keys, in.URL, "carded:all")
	payload.wantFields(t, "iss", "aud", "typ", "iat", "exp", "sequence", "lifted",
		"revocations.0.id", "revocations.0.endpoint", "revocations.0.reason", "revocations.0.revoked_at")
	payload.wantText(t, exampleEndpoint)

	t.Run("tampered", func(t *testing.T) {
		parts := strings.Split(list, ".")
		signed, err := base64.RawURLEncoding.DecodeString(parts[1])
		noError(t, err)
		parts[1] = base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(signed), "acme", "acne", 1)))
		verifier.run(t, exitNo, strings.Join(parts, "."), keys, in.URL, "carded:all").wantText(t, "ERR_JWS_SIGNATURE_VERIFICATION_FAILED")
	})
	t.Run("an organisation's", func(t *testing.T) {
		own := in.get(t, "/v1/orgs/default/revocations.jws", in.token)
		verifier.run(t, exitOK, own, keys, in.URL, "carded:org:default").wantText(t, exampleEndpoint)
		verifier.run(t, exitNo, own, keys, in.URL, "carded:all").wantText(t, "ERR_JWT_CLAIM_VALIDATION_FAILED")
	})
}
