package fetch

import (
	"net/http"
	"testing"
)

func TestOnlyTheNamedOriginMayBePrivate(t *testing.T) {
	net := newFakeNet()
	net.host(t, "index.example.com", privateIP, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	})
	net.name("other.example.com", privateIP)
	sites := New(net.config(t, "public"))
	index, err := sites.WithNamedOrigin(mustURL(t, "https://Index.example.com"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(index.CloseIdleConnections)
	if resp, err := index.Get(t.Context(), Request{URL: "https://index.example.com/"}); err != nil || resp.Status != http.StatusOK {
		t.Fatalf("got %+v, %v", resp, err)
	}
	for url, client := range map[string]*Client{
		"https://index.example.com/":                               sites,
		"https://index.example.com:8443/":                          index,
		"https://other.example.com/":                               index,
		"https://index.example.com/?to=https://other.example.com/": index,
		"https://index.example.com/?to=https://" + privateIP + "/": index,
	} {
		if _, err := client.Get(t.Context(), Request{URL: url}); err == nil || ErrorOf(err).Code != CodeAddressBlocked {
			t.Errorf("%s: got %v, want it blocked", url, err)
		}
	}
	net.wantDials(t, privateIP+":443")
}
