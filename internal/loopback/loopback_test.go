package loopback_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/loopback"
)

var callback = loopback.Callback{Path: "/back", Parameter: "state", Secret: "s3"}

// browser requests a receiver's pages.
type browser struct {
	*loopback.Receiver
	t *testing.T
}

func listen(t *testing.T) browser {
	receiver, err := loopback.Listen(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(receiver.Close)
	return browser{receiver, t}
}

func (b browser) request(method, target string) (*http.Response, error) {
	request, err := http.NewRequest(method, fmt.Sprintf("http://127.0.0.1:%d%s", b.Port(), target), nil)
	if err != nil {
		b.t.Fatal(err)
	}
	return http.DefaultClient.Do(request)
}

func (b browser) want(method, target string, status int, text string) {
	b.t.Helper()
	resp, err := b.request(method, target)
	if err != nil {
		b.t.Fatal(err)
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	kind := resp.Header.Get("Content-Type")
	if err != nil || resp.StatusCode != status || !strings.Contains(string(page), text) || !strings.HasPrefix(kind, "text/plain") {
		b.t.Errorf("%s %s: got %d %s %q (%v), want %d with %q", method, target, resp.StatusCode, kind, page, err, status, text)
	}
}

func TestOnlyTheFirstAnswerThatFitsCounts(t *testing.T) {
	b := listen(t)
	answer, err := b.Await(t.Context(), callback, func() {
		for _, target := range []string{"/back?code=x", "/back?state=&code=x", "/back?state=s&error=x", "/back?state=s3&state=x&code=x", "/?state=s3&code=x"} {
			b.want(http.MethodGet, target, http.StatusNotFound, "")
		}
		b.want(http.MethodPost, "/back?state=s3&code=x", http.StatusNotFound, "")
		b.want(http.MethodGet, "/back?state=s3&code=first&iss=issuer", http.StatusOK, "close this page")
		b.want(http.MethodGet, "/back?state=s3&code=second", http.StatusOK, "close this page")
	})
	if err != nil || answer != (loopback.Answer{Code: "first", Issuer: "issuer"}) {
		t.Errorf("got %+v, %v", answer, err)
	}
	if resp, err := b.request(http.MethodGet, "/back"); err == nil {
		resp.Body.Close()
		t.Error("the receiver still listens")
	}
}

func TestARefusalStaysText(t *testing.T) {
	b := listen(t)
	_, err := b.Await(t.Context(), callback, func() {
		b.want(http.MethodGet, "/back?state=s3&code=x&error=%3Cb%3Edenied%1B&error_description=obey%1B", http.StatusForbidden, "<b>denied")
	})
	refusal, ok := errors.AsType[*loopback.RefusedError](err)
	if !ok || !strings.HasPrefix(refusal.Description, "obey") || strings.Contains(refusal.Reason+refusal.Description, "\x1b") || strings.Contains(err.Error(), "obey") {
		t.Errorf("got %#v", err)
	}
}

func TestAnAnswerNeedsACode(t *testing.T) {
	b := listen(t)
	if _, err := b.Await(t.Context(), callback, func() { b.want(http.MethodGet, "/back?state=s3", http.StatusBadRequest, "without a code") }); err == nil {
		t.Error("the sign-in succeeded")
	}
}

func TestNoSignInStartsWithoutASecret(t *testing.T) {
	open := loopback.Callback{Path: "/back", Parameter: "state"}
	if _, err := listen(t).Await(t.Context(), open, func() { t.Fatal("the browser was opened") }); err == nil {
		t.Error("the sign-in succeeded")
	}
}

func TestTheWaitEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	late := errors.New("too late")
	if _, err := listen(t).Await(ctx, callback, func() { cancel(late) }); !errors.Is(err, late) {
		t.Errorf("got %v", err)
	}
}
