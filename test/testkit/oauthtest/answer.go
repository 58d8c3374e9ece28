package oauthtest

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

// Answer signs in at an address, and returns the query with which a browser would be
// sent back. It does not go there.
func Answer(t testing.TB, address string) url.Values {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(httptest.NewRequest(http.MethodGet, address, http.NoBody))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil {
		t.Fatalf("the issuer answered %s: %v", response.Status, err)
	}
	return back.Query()
}
