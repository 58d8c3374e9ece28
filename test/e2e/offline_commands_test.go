package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// serverFields returns the paths of a signed server's public fields.
func serverFields(prefix string) []string {
	fields := []string{
		"id", "name", "version", "digest", "endpoints.0.url", "endpoints.0.transport", "packages", "scopes.0", "tools.0.name",
		"signature.status", "signature.issuer", "signature.subject",
	}
	for i := range fields {
		fields[i] = prefix + fields[i]
	}
	return fields
}

func TestInspect(t *testing.T) {
	t.Parallel()
	c, pub := newCLI(t), newPublisher(t)
	c.run(t, exitNo, "inspect", pub.URL, "--json").wantFields(t, "servers", "problems.0.code", "problems.0.message")

	pub.publishSigned(t)
	root := t.TempDir()
	file := filepath.Join(root, cardPath)
	noError(t, os.Mkdir(filepath.Dir(file), 0o700))
	noError(t, os.WriteFile(file, pub.card.encode(t), 0o600))
	noError(t, os.WriteFile(file+bundleSuffix, pub.card.sign(t), 0o600))

	for _, source := range []string{file, root, pub.URL} {
		asked := len(pub.Requests())
		c.run(t, exitOK, "inspect", source).wantText(t, pub.card.Name, pub.endpoint, "issues:read", "get_issue", "valid, by")
		c.run(t, exitOK, "inspect", source, "--json").wantFields(t, append(serverFields("servers.0."), "problems")...)
		if source != pub.URL && len(pub.Requests()) > asked {
			t.Errorf("inspecting %s used the network", source)
		}
	}

	c.run(t, exitNo, "inspect", t.TempDir()).wantText(t, "No MCP server")
	c.run(t, exitError, "inspect", filepath.Join(root, "missing.json")).wantText(t, "missing.json")
	c.run(t, exitError, "inspect")
	broken := tempFile(t, "mcp.json", []byte(`{"name":"a","name":"b"}`))
	wantProblem(t, runJSON[v1.CrawlReport](t, c, exitError, "inspect", broken), card.ProblemDuplicateKey)
}

func TestDiff(t *testing.T) {
	t.Parallel()
	c, edited := newCLI(t), newCard(exampleEndpoint)
	first := edited.file(t)
	edited.Version = "1.0.1"
	patched := edited.file(t)
	edited.Tools = append(edited.Tools, tool{Name: "delete_issue"})
	grown := edited.file(t)

	c.run(t, exitOK, "diff", first, first).wantText(t, "No changes")
	c.run(t, exitOK, "diff", first, first, "--json").wantFields(t, "changes")
	c.run(t, exitOK, "diff", first, patched).wantText(t, "neutral", "version.changed")
	c.run(t, exitOK, "diff", grown, patched).wantText(t, "narrows", "tool.removed")
	c.run(t, exitNo, "diff", first, grown).wantText(t, "expands", "tool.added", "delete_issue")

	result := c.run(t, exitNo, "diff", first, grown, "--json")
	result.wantFields(t, "changes.0.rule", "changes.0.effect", "changes.0.subject", "changes.0.message")
	wantExpansion(t, decode[v1.Diff](t, result.Stdout).Changes, "tool.added", "delete_issue")

	edited.Tools[0].Description = "Return one secret issue."
	c.run(t, exitNo, "diff", grown, edited.file(t)).wantText(t, "| Return one {+secret+} issue.")

	// An unreadable side must not pass for a server that has shrunk.
	c.run(t, exitError, "diff", first, tempFile(t, "mcp.json", []byte(`{"name":`)))
	c.run(t, exitError, "diff", first, filepath.Join(t.TempDir(), "missing.json"))
}

func TestVerifyWithAnIdentity(t *testing.T) {
	t.Parallel()
	c, signed := newCLI(t), newCard(exampleEndpoint)
	file, signer := signed.file(t), signed.signer()
	verify := func(status int, file, subject string, flags ...string) output {
		t.Helper()
		return c.run(t, status, append([]string{"verify", file, "--certificate-identity", subject, "--certificate-oidc-issuer", signer.Issuer}, flags...)...)
	}
	verify(exitError, file, signer.Subject).wantText(t, "bundle")

	noError(t, os.WriteFile(file+bundleSuffix, signed.sign(t), 0o600))
	verify(exitOK, file, signer.Subject).wantText(t, "Verified", signer.Repository)
	verify(exitOK, file, signer.Subject, "--json").wantFields(t, "status", "issuer", "subject", "signed_at")
	verify(exitNo, file, signer.Subject+"-rc1", "--json").wantFields(t, "status", "problem")
	c.run(t, exitError, "verify", file).wantText(t, "--certificate-identity", "--key")

	signed.Description = "Edited after signing."
	verify(exitNo, signed.file(t), signer.Subject, "--bundle", file+bundleSuffix).wantText(t, "Not verified")

	other, err := sigstoretest.New()
	noError(t, err)
	verify(exitNo, file, signer.Subject, "--trusted-root", tempFile(t, "root.json", other.TrustedRoot()))
}

func TestVerifyWithAKey(t *testing.T) {
	t.Parallel()
	newKey := func() (*sigstoretest.Key, string) {
		key, err := sigstoretest.NewKey()
		noError(t, err)
		return key, tempFile(t, "key.pub", key.PublicPEM())
	}
	c, signed := newCLI(t), newCard(exampleEndpoint)
	key, keyFile := newKey()
	_, otherKeyFile := newKey()
	bundle, err := sigstore.SignWithKey(signed.encode(t), key, time.Now())
	noError(t, err)
	file, bundleFile := signed.file(t), tempFile(t, "bundle.json", bundle)

	c.run(t, exitOK, "verify", file, "--bundle", bundleFile, "--key", keyFile).wantText(t, key.Fingerprint())
	c.run(t, exitNo, "verify", file, "--bundle", bundleFile, "--key", otherKeyFile)
}
