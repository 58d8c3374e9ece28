package offline

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

func TestPackagesNeedAnIndexAndNoRegistry(t *testing.T) {
	t.Chdir(t.TempDir())
	save := func(name string, content []byte) {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	npm, id := npmtest.New(t), sigstoretest.GitHubWorkflow("acme/mcp", "refs/heads/main")
	save("root.json", npm.Sigstore.TrustedRoot())
	t.Setenv("CARDED_TRUSTED_ROOT", "root.json")
	t.Setenv("CARDED_CRAWL_NETWORKS", "loopback")
	digest := npm.Publish(npmtest.Release{Name: "@acme/mcp", Version: "1.0.0", Signer: id})
	npm.Publish(npmtest.Release{Name: "@acme/mcp", Version: "2.0.0", Scripts: map[string]string{"postinstall": "node steal.js"}})
	attestations := indextest.Must(http.Get(npm.URL + npmtest.AttestationsPath + "@acme/mcp@1.0.0")) //nolint:noctx,bodyclose // the index is the test's own, and the next line closes it
	defer attestations.Body.Close()
	save("attestations.json", indextest.Must(io.ReadAll(attestations.Body)))

	const pkg, password = " pkg:npm/@acme/mcp", "hunter2"
	npm.Require("Bearer " + password)
	t.Setenv("CARDED_INDEX_CREDENTIAL_NPM", password)
	flag := " --package-index " + npm.Setting()
	signer := " --bundle attestations.json --certificate-identity " + id.Subject + " --certificate-oidc-issuer " + id.Issuer
	var saved strings.Builder
	run(t.Context(), strings.Fields("inspect --json"+pkg+"@1"+flag), nil, &saved, &saved)
	save("saved.json", []byte(saved.String()))

	for _, tt := range []struct {
		args   string
		status int
		output string
	}{
		{"inspect" + pkg + flag, 0, "@acme/mcp 2.0.0"},
		{"inspect" + pkg + "@1" + flag, 0, "valid, by " + id.Workflow},
		{"inspect --json" + pkg + "@1.0.0" + flag, 0, digest},
		{"inspect" + pkg + "@3" + flag, terminal.ExitError, "no_such_version"},
		{"inspect" + pkg, terminal.ExitError, "--package-index npm=URL"},
		{"inspect pkg:docker/images.example/acme/mcp" + flag, terminal.ExitError, "--package-index oci=images.example"},
		{"inspect" + pkg + " --package-index npm=https://me:" + password + "/x@npm.example", terminal.ExitError, "percent-encoded"},
		{"diff" + pkg + "@1" + pkg + "@2" + flag, terminal.ExitNo, "steal.js"},
		{"diff" + pkg + "@2" + pkg + "@latest" + flag, 0, "No changes."},
		{"diff saved.json" + pkg + "@1.0.0" + flag, 0, "No changes."},
		{"diff" + pkg + "@1" + pkg + "@3" + flag, terminal.ExitError, "no_such_version"},
		{"verify " + digest + " --package" + pkg + "@1.0.0" + signer, 0, id.Commit},
		{"verify " + digest + " --package" + pkg + "@2.0.0" + signer, terminal.ExitNo, "another release"},
		{"verify root.json --package" + pkg + "@1.0.0" + signer, terminal.ExitNo, "other bytes"},
	} {
		var output strings.Builder
		status := run(t.Context(), strings.Fields(tt.args), nil, &output, &output)
		text := strings.Join(strings.Fields(output.String()), " ")
		if status != tt.status || !strings.Contains(text, tt.output) || strings.Contains(text, password) {
			t.Errorf("%s: exit %d, want %d with %q and no password in:\n%s", tt.args, status, tt.status, tt.output, &output)
		}
	}
}
