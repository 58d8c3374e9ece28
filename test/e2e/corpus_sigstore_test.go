package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerifyPassesSigstoreConformance(t *testing.T) {
	t.Parallel()
	suite, c := corpus(t, "sigstore-conformance"), newCLI(t)
	for _, dir := range foldersWith(t, filepath.Join(suite, "bundle-verify"), "bundle.sigstore.json", 70) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			ctx, cancel := step(t)
			defer cancel()
			result, err := c.Run(ctx, conformanceArgs(t, suite, dir)...)
			noError(t, err)

			// A malformed trust root is an error rather than a no. A crash is neither.
			refused := result.Status == exitNo || result.Status == exitError && strings.HasPrefix(result.Stderr, "carded: ")
			if mustFail := strings.HasSuffix(dir, "_fail"); mustFail && !refused || !mustFail && result.Status != exitOK {
				t.Errorf("exited %d:\n%s%s", result.Status, result.Stdout, result.Stderr)
			}
		})
	}
}

// conformanceArgs returns the command for a case, whose files override the
// suite's defaults.
func conformanceArgs(t *testing.T, suite, dir string) []string {
	t.Helper()
	file := func(name, otherwise string) string {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			return otherwise
		}
		return filepath.Join(dir, name)
	}
	text := func(name, otherwise string) string {
		if file(name, "") == "" {
			return otherwise
		}
		return strings.TrimSpace(string(readFile(t, dir, name)))
	}
	args := []string{
		"verify", file("artifact", filepath.Join(suite, "bundle-verify", "a.txt")),
		"--bundle", filepath.Join(dir, "bundle.sigstore.json"),
		"--trusted-root", file("trusted_root.json", filepath.Join(suite, "trusted_root.json")),
	}
	if key := file("key.pub", ""); key != "" {
		return append(args, "--key", key)
	}
	const beacon = "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
	return append(args,
		"--certificate-identity", text("identity", beacon),
		"--certificate-oidc-issuer", text("issuer", "https://token.actions.githubusercontent.com"))
}

func TestVerifyAcceptsCardsSignedByCosign(t *testing.T) {
	t.Parallel()
	cards, c := corpus(t, "signed-cards"), newCLI(t)
	signers := map[string]struct{ owner, tag string }{
		"1-first":              {"acme", "v1.0.0"},
		"2-patch":              {"acme", "v1.0.1"},
		"3-grown":              {"acme", "v1.1.0"},
		"in-toto":              {"acme", "v1.0.1"},
		"lookalike-owner":      {"acme-labs", "v1.0.1"},
		"other-signer":         {"someone-else", "v1.0.1"},
		"recreated-repository": {"acme", "v1.0.1"},
		"relative-endpoint":    {"acme", "v1.0.0"},
	}
	otherBytes := newCard(exampleEndpoint).file(t)
	for _, dir := range foldersWith(t, cards, "mcp.json"+bundleSuffix, len(signers)) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			signer, file := signers[filepath.Base(dir)], filepath.Join(dir, "mcp.json")
			verify := []string{
				"verify", "--trusted-root", filepath.Join(cards, "trusted_root.json"),
				"--certificate-oidc-issuer", "http://127.0.0.1:5556/oidc",
				"--certificate-identity", "https://github.com/" + signer.owner + "/issues/.github/workflows/release.yml@refs/tags/" + signer.tag,
			}
			c.run(t, exitOK, append(verify, file)...)
			c.run(t, exitNo, append(verify, otherBytes, "--bundle", file+bundleSuffix)...)
		})
	}
}
