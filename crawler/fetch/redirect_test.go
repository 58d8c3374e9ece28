package fetch

import (
	"net/http"
	"strconv"
	"testing"
)

func TestRedirectsAreGuarded(t *testing.T) {
	for location, code := range map[string]Code{
		"https://internal.example.com/?secret": CodeAddressBlocked,
		"http://127.0.0.1":                     CodeAddressBlocked,
		"http://example.com":                   CodeInsecureURL,
		"https://secret@example.com":           CodeBadURL,
		"ftp://example.com":                    CodeBadURL,
		"https://[?secret":                     CodeBadURL,
		"/?secret":                             CodeTooManyRedirects,
	} {
		t.Run(location, func(t *testing.T) {
			f := newFakeNet()
			f.name("internal.example.com", privateIP)
			f.host(t, "example.com", publicIP, redirectTo(location))
			c := New(f.config(t, "public"))

			_, err := c.Get(t.Context(), Request{URL: "https://example.com"})
			wantFailure(t, err, code, "")
			_, err = open(t.Context(), c.HTTP(), "https://example.com", nil)
			wantFailure(t, err, code, "")
			f.wantDials(t, publicIP+":443")
			wantIdle(t, c)
		})
	}
}

func TestRedirectLimit(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if n, _ := strconv.Atoi(r.URL.Path[1:]); n > 0 {
			redirectTo("/"+strconv.Itoa(n-1))(w, r)
		}
	})
	c := loopbackClient(t, Config{})

	if got := mustGet(t, c, Request{URL: s.URL + "/5"}); got.URL != s.URL+"/0" {
		t.Errorf("final URL = %s, want /0", got.URL)
	}
	_, err := c.Get(t.Context(), Request{URL: s.URL + "/6"})
	wantFailure(t, err, CodeTooManyRedirects, "5 redirects")
}

// withKey adds a secret to every hop, as authenticating transports do.
type withKey struct{ next http.RoundTripper }

func (k withKey) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("X-Api-Key", "secret")
	return k.next.RoundTrip(req)
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	hops := map[string]struct {
		next    string
		secrets bool
	}{
		"/start": {"https://example.com:443/same", true},
		"/same":  {"https://sub.example.com/away", true},
		"/away":  {"https://example.com/back", false},
		"/back":  {"", false},
	}
	seen := make(chan string, len(hops))
	handler := func(w http.ResponseWriter, r *http.Request) {
		seen <- r.URL.Path
		hop := hops[r.URL.Path]
		for name, want := range map[string]bool{
			"Authorization": hop.secrets, "X-Api-Key": hop.secrets, "Mcp-Session-Id": hop.secrets,
			"Accept": true, "Referer": false, "Cookie": false,
		} {
			if got := r.Header.Get(name) != ""; got != want {
				t.Errorf("%s sent to %s = %v, want %v", name, r.URL.Path, got, want)
			}
		}
		if r.UserAgent() != defaultUserAgent {
			t.Errorf("User-Agent at %s = %q", r.URL.Path, r.UserAgent())
		}
		w.Header().Set("Set-Cookie", "a=b")
		if hop.next != "" {
			redirectTo(hop.next)(w, r)
		}
	}
	f := newFakeNet()
	f.host(t, "example.com", publicIP, handler)
	f.name("sub.example.com", publicIP)

	hc := &http.Client{Transport: withKey{New(f.config(t, "public")).HTTP().Transport}}
	header := http.Header{"Authorization": {"secret"}, "Mcp-Session-Id": {"secret"}, "Accept": {"*/*"}}
	body, err := open(t.Context(), hc, "https://example.com/start", header)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	if len(seen) != len(hops) {
		t.Errorf("made %d requests, want %d", len(seen), len(hops))
	}
}
