package api_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// fetchList gets a list that must be served, and gives no body if it still has the tag.
func fetchList(t *testing.T, c apiclient.Client, request apiclient.Request, etag string) (body, newTag string) {
	t.Helper()
	request.Method, request.Header = http.MethodGet, http.Header{"If-None-Match": {etag}}
	resp, err := c.Do(t.Context(), request)
	check(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	check(t, err)
	if (len(text) == 0) != (resp.StatusCode == http.StatusNotModified) {
		t.Fatalf("status %d with %q", resp.StatusCode, text)
	}
	return string(text), resp.Header.Get("ETag")
}

func TestHostsListsFollowTheDecision(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	kept, revoked, waiting := r.Site(), r.Site(), r.Site()
	names := map[*registrytest.Site]string{kept: "kept", revoked: "revoked", waiting: "waiting"}
	for _, site := range []*registrytest.Site{kept, revoked} {
		server := r.Publish(site, site.Card())
		r.Approve(server)
		_, err := r.Client.In(r.Org).SetExportName(t.Context(), server.ID, names[site])
		check(t, err)
	}
	r.Publish(waiting, waiting.Card())

	type source struct {
		client  apiclient.Client
		request apiclient.Request
	}
	base := registrytest.Post[v1.BasePath](r.Client, r.OrgPath("/base-path"), nil)
	_, key, _ := strings.Cut(base.URL, "/r/")
	kiroPath := "/r/" + key + "/kiro.json"
	sources := map[string]source{"kiro.json": {apiclient.Client{URL: r.URL}, apiclient.Request{Path: kiroPath}}}
	for _, format := range hosts.Formats() {
		sources[format] = source{r.Client.Client, apiclient.Request{Path: r.OrgPath("/allowlist"), Query: map[string][]string{"format": {format}}}}
	}
	tags := map[string]string{}
	expect := func(when string, listed map[*registrytest.Site]bool) {
		for name, s := range sources {
			var body string
			body, tags[name] = fetchList(t, s.client, s.request, tags[name])
			allowed, _, _ := strings.Cut(body, "denied")
			for site, want := range listed {
				sign := site.URL + "/"
				if name == "gemini" {
					sign = names[site]
				}
				if body == "" || strings.Contains(allowed, sign) != want {
					t.Errorf("%s, %s should list %s: %t, but has %q", when, name, site.URL, want, body)
				}
			}
			if again, _ := fetchList(t, s.client, s.request, tags[name]); again != "" {
				t.Errorf("%s, %s was sent again", when, name)
			}
		}
	}
	expect("at first", map[*registrytest.Site]bool{kept: true, revoked: true, waiting: false})
	r.Revoke(trust.Target{Origin: revoked.URL})
	expect("after a revocation", map[*registrytest.Site]bool{kept: true, revoked: false})
	if _, denied, _ := strings.Cut(r.Text(r.OrgPath("/allowlist?format=vscode")), "denied"); !strings.Contains(denied, revoked.URL+"/mcp") {
		t.Errorf("denies only %s", denied)
	}
	r.Advance(100 * time.Hour)
	expect("when stale", map[*registrytest.Site]bool{kept: false})

	for path, want := range map[string]int{"/r/wrong/kiro.json": http.StatusNotFound, r.OrgPath("/allowlist?format=cursor"): http.StatusUnprocessableEntity} {
		if got := r.Status(http.MethodGet, path, nil); got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}
}
