package verify_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/verify"
)

func unsignedToken(claims string) string {
	return "header." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".secret"
}

func TestParseToken(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "not a JSON Web Token",
		"site.token.txt":           "not a JSON Web Token",
		unsignedToken(`{"exp":1}`): "expired at 1970-01-01T00:00:01Z",
	} {
		_, err := verify.ParseToken(text)
		wantError(t, err, want)
	}
}

func TestTokenCannotBePrinted(t *testing.T) {
	token := must(verify.ParseToken(unsignedToken("{}")))
	marshalled, _ := json.Marshal([]verify.Token{token}) // a refusal shows nothing either
	shown := fmt.Sprintf("%v %+v %#v %s", token, &token, token, marshalled)
	if strings.Contains(shown, "secret") {
		t.Error(shown)
	}
}

func TestActionsToken(t *testing.T) {
	d := deploy(t, 0)
	for name, value := range d.ActionsEnv() {
		t.Setenv(name, value)
	}
	must(must(d.open(t)).Sign(t.Context(), document, must(verify.ActionsToken(t.Context()))))

	for _, step := range []struct{ name, value, want string }{
		{"ACTIONS_ID_TOKEN_REQUEST_TOKEN", "another job's", "status 400"},
		{"ACTIONS_ID_TOKEN_REQUEST_URL", "", "id-token: write"},
		{"GITHUB_ACTIONS", "", verify.ErrNotInActions.Error()},
	} {
		t.Setenv(step.name, step.value)
		_, err := verify.ActionsToken(t.Context())
		wantError(t, err, step.want)
	}
}

// browse returns the status of a page.
func browse(address string) int {
	resp, err := http.Get(address)
	if err != nil {
		panic(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func TestSignIn(t *testing.T) {
	instance := must(deploy(t, 0).open(t))
	signIn := func(ctx context.Context, visit func(address *url.URL, query url.Values)) (verify.Token, error) {
		return instance.SignIn(ctx, verify.Audience, func(address string) {
			parsed := must(url.Parse(address))
			visit(parsed, parsed.Query())
		})
	}

	t.Run("after a stray request", func(t *testing.T) {
		token := must(signIn(t.Context(), func(address *url.URL, query url.Values) {
			if status := browse(query.Get("redirect_uri") + "?code=x&state=y"); status != http.StatusNotFound {
				t.Errorf("a request with the wrong state got status %d", status)
			}
			browse(address.String())
		}))
		wantValid(t, must(instance.Sign(t.Context(), document, token)).Signature)
	})
	t.Run("refused", func(t *testing.T) {
		_, err := signIn(t.Context(), func(_ *url.URL, query url.Values) {
			browse(query.Get("redirect_uri") + "?error=access_denied&state=" + query.Get("state"))
		})
		wantError(t, err, "access_denied")
	})
	t.Run("other nonce", func(t *testing.T) {
		_, err := signIn(t.Context(), func(address *url.URL, query url.Values) {
			query.Set("nonce", "earlier")
			address.RawQuery = query.Encode()
			browse(address.String())
		})
		wantError(t, err, "another sign-in")
	})
	t.Run("abandoned", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := signIn(ctx, func(*url.URL, url.Values) { cancel() }); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
	})
}
