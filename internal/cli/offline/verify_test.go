package offline

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carded-mcp/carded/internal/cli"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// writeVerifyFixtures fills the working directory with a card, its bundles, and
// what it takes to check them.
func writeVerifyFixtures(t *testing.T, document []byte, id sigstoretest.Identity) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	in, err := sigstoretest.New()
	check(err)
	key, err := sigstoretest.NewKey()
	check(err)
	keyless, err := in.Sign(document, id, time.Now())
	check(err)
	keyed, err := in.SignWithKey(document, key, time.Now())
	check(err)
	for name, content := range map[string][]byte{
		"mcp.json":               document,
		"mcp.json.sigstore.json": keyless,
		"keyed.json":             keyed,
		"edited.json":            slices.Concat(document, []byte("\n")),
		"key.pub":                key.PublicPEM(),
		"root.json":              in.TrustedRoot(),
	} {
		check(os.WriteFile(name, content, 0o600))
	}
}

func TestVerifyCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	// No case may reach the public Sigstore, or find its root in the user's cache.
	t.Setenv("CARDED_OFFLINE", "true")
	for _, home := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(home, t.TempDir())
	}
	document, id := []byte(`{"name":"com.acme/issues"}`), sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.0")
	writeVerifyFixtures(t, document, id)

	const root, bundle = " --trusted-root root.json", " --bundle mcp.json.sigstore.json"
	subject, issuer := " --certificate-identity "+id.Subject, " --certificate-oidc-issuer "+id.Issuer
	identity, digest := subject+issuer, fmt.Sprintf("sha256:%x", sha256.Sum256(document))
	for _, tt := range []struct {
		name, args string
		status     int
		output     string
	}{
		{"identity", "mcp.json" + root + identity, 0, id.Commit},
		{"JSON", "mcp.json --json" + root + identity, 0, `"status": "valid"`},
		{"digest", digest + bundle + root + identity, 0, "Verified"},
		{"key", "mcp.json --bundle keyed.json --key key.pub" + root, 0, "key sha256:"},
		{"edited file", "edited.json" + bundle + root + identity, terminal.ExitNo, "other bytes"},
		{"edited file as JSON", "edited.json --json" + bundle + root + identity, terminal.ExitNo, `"status": "invalid"`},
		{"other identity", "mcp.json" + root + subject + "-rc1" + issuer, terminal.ExitNo, "signed by " + id.Subject},
		{"certificate for a key", "mcp.json --key key.pub" + root, terminal.ExitNo, "not by the expected key"},
		{"no root", "mcp.json --offline" + identity, terminal.ExitNo, "unverifiable"},
		{"no signer", "mcp.json" + root, terminal.ExitError, "anyone can sign"},
		{"no issuer", "mcp.json" + root + subject, terminal.ExitError, "anyone can sign"},
		{"key and identity", "mcp.json --key key.pub" + root + identity, terminal.ExitError, "not both"},
		{"no bundle", "edited.json" + root + identity, terminal.ExitError, "edited.json.sigstore.json"},
		{"digest without bundle", digest + root + identity, terminal.ExitError, "needs --bundle"},
		{"bad root", "mcp.json --trusted-root key.pub" + identity, terminal.ExitError, "trusted root key.pub"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var output strings.Builder
			status := run(t.Context(), strings.Fields("verify "+tt.args), nil, &output, &output)
			if status != tt.status || !strings.Contains(output.String(), tt.output) {
				t.Errorf("exit %d, want %d with %q in:\n%s", status, tt.status, tt.output, &output)
			}
		})
	}
}

var run = cli.Program[struct {
	Verify  Verify  `cmd:""`
	Inspect Inspect `cmd:"" launches:""`
	Diff    Diff    `cmd:"" launches:""`
}]{}.Run
