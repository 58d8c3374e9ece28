package signin

import (
	"crypto/sha256"
	"encoding/base64"
	"time"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/registry/account"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/internal/ids"
)

// AttemptLifetime is how long a sign-in may take.
const AttemptLifetime = v1.SignInLifetime

// Request is what someone asks for at the start of a sign-in.
type Request struct {
	// Org chooses among the person's organisations. It may be empty.
	Org string `json:"org,omitempty"`
	// Challenge, a PKCE challenge by S256, makes the sign-in end in a code for
	// [SignIns.RedeemCode] instead of a session.
	Challenge string `json:"challenge,omitempty"`
	// Return is the caller's own note of where to go afterwards.
	Return string `json:"return,omitempty"`
}

func (q Request) check() error {
	if digest, err := base64.RawURLEncoding.DecodeString(q.Challenge); err != nil || q.Challenge != "" && len(digest) != sha256.Size {
		return failure.New(failure.Invalid, "the challenge must be a SHA-256 digest in base64url")
	}
	if q.Org != "" {
		return account.CheckOrgName(q.Org)
	}
	return nil
}

// Attempt is a sign-in under way, as a secret that only the browser keeps.
// So strangers who start sign-ins cost no storage, and any replica can finish one.
//
// The state, the nonce and the PKCE verifier are digests of the whole text. Seeing
// one reveals neither the text nor the others, and an edited attempt matches none
// of them, so it needs no signature.
type Attempt string

type attemptContent struct {
	Request   Request   `json:"request"`
	ExpiresAt time.Time `json:"expires_at"`
	Random    string    `json:"random"`
}

func newAttempt(request Request, now time.Time) (Attempt, error) {
	encoded, err := jsonout.Marshal(attemptContent{request, now.Add(AttemptLifetime), ids.NewSecret()})
	return Attempt(base64.RawURLEncoding.EncodeToString(encoded)), err
}

func (a Attempt) state() string { return a.derive("state") }

func (a Attempt) nonce() string { return a.derive("nonce") }

func (a Attempt) verifier() string { return a.derive("verifier") }

func (a Attempt) derive(purpose string) string {
	digest := sha256.Sum256([]byte(purpose + " " + string(a)))
	return base64.RawURLEncoding.EncodeToString(digest[:])
}

// Request returns what the attempt asked for, if the state that came back from
// the provider is its own. Whoever holds an attempt could have written it, so
// Return needs the checks that any input does.
func (a Attempt) Request(state string) (Request, error) {
	content, err := a.open(state)
	return content.Request, err
}

func (a Attempt) open(state string) (content attemptContent, err error) {
	encoded, err := base64.RawURLEncoding.DecodeString(string(a))
	if err != nil || json.Unmarshal(encoded, &content) != nil {
		return attemptContent{}, failure.New(failure.Invalid, "this browser has no sign-in under way; allow cookies, and sign in again")
	}
	if state != a.state() {
		return attemptContent{}, failure.New(failure.Invalid, "this answer is not for the sign-in that this browser started last; sign in again")
	}
	return content, content.Request.check()
}
