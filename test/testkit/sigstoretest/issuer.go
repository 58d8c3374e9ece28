package sigstoretest

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

const (
	// audience is the only one that the certificate authority accepts.
	audience      = "sigstore"
	tokenLifetime = 5 * time.Minute
)

// An issuer is an OpenID provider with one user, who is always signed in. It
// doubles as the token service of GitHub Actions.
type issuer struct {
	url       string
	key       *Key
	id        Identity
	jobSecret string

	mu     sync.Mutex
	grants map[string]grant // by authorization code
}

// A grant is a sign-in whose code has not been redeemed.
type grant struct{ clientID, redirectURI, challenge, nonce string }

type claims struct {
	jwt.Claims
	Nonce         string `json:"nonce,omitempty"`
	Email         string `json:"email,omitempty"`
	EmailVerified bool   `json:"email_verified,omitempty"`
}

func (i *issuer) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /.well-known/openid-configuration", handler(i.discovery))
	mux.Handle("GET /keys", handler(i.keys))
	mux.Handle("GET /authorize", handler(i.authorize))
	mux.Handle("POST /token", handler(i.redeem))
	mux.Handle("GET /actions", handler(i.actionsToken))
	return mux
}

func (i *issuer) mint(clientID, nonce string) (string, error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key.private}, nil)
	if err != nil {
		return "", err
	}
	now := time.Now()
	c := claims{Nonce: nonce, Claims: jwt.Claims{
		Issuer:   i.url,
		Subject:  i.id.Subject,
		Audience: jwt.Audience{clientID},
		IssuedAt: jwt.NewNumericDate(now),
		Expiry:   jwt.NewNumericDate(now.Add(tokenLifetime)),
	}}
	if !strings.Contains(i.id.Subject, "://") {
		c.Email, c.EmailVerified = i.id.Subject, true
	}
	return jwt.Signed(signer).Claims(c).Serialize()
}

// check returns the claims of a current token that this issuer made for Sigstore.
func (i *issuer) check(token string) (claims, error) {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return claims{}, err
	}
	var c claims
	if err := parsed.Claims(i.key.private.Public(), &c); err != nil {
		return claims{}, err
	}
	return c, c.Validate(jwt.Expected{AnyAudience: jwt.Audience{audience}})
}

func (i *issuer) discovery(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, struct {
		Issuer     string   `json:"issuer"`
		Authorize  string   `json:"authorization_endpoint"`
		Token      string   `json:"token_endpoint"`
		Keys       string   `json:"jwks_uri"`
		Algorithms []string `json:"id_token_signing_alg_values_supported"`
	}{i.url, i.url + "/authorize", i.url + "/token", i.url + "/keys", []string{string(jose.ES256)}})
}

func (i *issuer) keys(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: i.key.private.Public(), Algorithm: string(jose.ES256)}}})
}

func (i *issuer) authorize(w http.ResponseWriter, r *http.Request) error {
	g := grant{r.FormValue("client_id"), r.FormValue("redirect_uri"), r.FormValue("code_challenge"), r.FormValue("nonce")}
	back, err := url.Parse(g.redirectURI)
	if err != nil || back.Hostname() != "localhost" {
		return errors.New("redirect_uri must be on localhost")
	}
	code := rand.Text()
	i.mu.Lock()
	i.grants[code] = g
	i.mu.Unlock()
	back.RawQuery = url.Values{"code": {code}, "state": {r.FormValue("state")}}.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
	return nil
}

func (i *issuer) redeem(w http.ResponseWriter, r *http.Request) error {
	code := r.FormValue("code")
	i.mu.Lock()
	g, ok := i.grants[code]
	delete(i.grants, code)
	i.mu.Unlock()
	if !ok || g.redirectURI != r.FormValue("redirect_uri") || g.challenge != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		return errors.New("invalid grant")
	}
	token, err := i.mint(g.clientID, g.nonce)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]string{"token_type": "Bearer", "access_token": rand.Text(), "id_token": token})
}

func (i *issuer) actionsToken(w http.ResponseWriter, r *http.Request) error {
	if !strings.EqualFold(r.Header.Get("Authorization"), "Bearer "+i.jobSecret) {
		return errors.New("unknown job")
	}
	token, err := i.mint(r.FormValue("audience"), "")
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]string{"value": token})
}
