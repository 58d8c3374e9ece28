package registry_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/trust"
)

func TestPinningTheSignerThatWasShown(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, admin := r.Site(), r.As(v1.Admin, "default")
	listed, path := site.Card(), admin.OrgPath("/policy/signers")
	publish := func(repository, tag string) v1.Server {
		listed.Tools = append(listed.Tools, tag)
		site.Sign(listed, sigstoretest.GitHubWorkflow(repository, "refs/tags/"+tag), time.Now())
		return admin.Publish(site, listed)
	}
	unsigned := admin.Publish(site, listed)
	if status := admin.Status(http.MethodPost, path, v1.SignerPin{ServerID: unsigned.ID, Digest: unsigned.Digest}); status != http.StatusBadRequest {
		t.Errorf("pinning no signer gives %d", status)
	}
	replaced, shown := publish("evil/issues", "v0"), publish("acme/issues", "v1")
	if status := admin.Status(http.MethodPost, path, v1.SignerPin{ServerID: shown.ID, Digest: replaced.Digest}); status != http.StatusConflict {
		t.Errorf("pinning by another version gives %d", status)
	}
	admin.Approve(shown)
	for range 2 {
		registrytest.Post[v1.PinnedSigner](admin, path, v1.SignerPin{ServerID: shown.ID, Digest: shown.Digest})
	}
	if version := registrytest.Get[v1.PolicyVersion](admin, admin.OrgPath("/policy")).Version; version != 1 {
		t.Errorf("the policy is at version %d", version)
	}
	publish("acme/issues", "v2")
	admin.Expect(site.Endpoint, trust.Allow)
	publish("acme/other", "v3")
	admin.Expect(site.Endpoint, trust.Review)
}

func TestAFirstReviewWarnsOfANameThatLooksApproved(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	admin, other := r.As(v1.Admin, "default"), r.As(v1.Admin, "other")
	add := func(c registrytest.Client, spec string) v1.Server {
		return registrytest.Post[v1.Server](c, c.OrgPath("/servers"), v1.LocalServerRequest{Command: []string{"npx", "-y", spec}})
	}
	admin.Approve(add(admin, "@modelcontextprotocol/server-time@1.0.0"))
	for spec, alike := range map[string]bool{
		"@modelcontextprotocoI/server-time@1.0.0": true, "@m0delcontextprotocol/server-tirne@1.0.0": true,
		"@modelcontextprotocol/server-TIME@1.0.0": true, "modelcontextprotocol-server_time@1.0.0": true,
		"@modelcontextprotocol/server-time@2.0.0": false, "@modelcontextprotocol/server-memory@1.0.0": false,
	} {
		warnings := admin.Review(add(admin, spec).ID).Warnings
		if alike != (len(warnings) == 1 && strings.Contains(warnings[0], "looks like")) {
			t.Errorf("%s: %q", spec, warnings)
		}
	}
	if warnings := other.Review(add(other, "@modelcontextprotocoI/server-time@1.0.0").ID).Warnings; len(warnings) > 0 {
		t.Errorf("another organisation learns of the approval: %q", warnings)
	}
}
