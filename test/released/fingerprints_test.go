package released

import (
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// A version is a server as the release stored it, or as carded inspect reads it.
type version struct {
	Name      string   `json:"name"`
	Digest    string   `json:"digest"`
	Documents []string `json:"documents"`
	Facts     []struct {
		Kind        string `json:"kind"`
		Key         string `json:"key"`
		Fingerprint string `json:"fingerprint"`
	} `json:"facts"`
}

// If a stored card read differently today, the first crawl after an upgrade would
// send its server to review. Facts from other sources are read again in
// [TestRoutesGiveTheReleasedAnswers].
func TestStoredCardsGiveTheReleasedFingerprints(t *testing.T) {
	t.Parallel()
	const cardPath = "/.well-known/mcp.json"
	versionRoute := regexp.MustCompile(`/versions/\d+$`)
	r, compared := restore(t).start(t), 0
	for _, route := range records[exchange](t, "routes.jsonl") {
		if !versionRoute.MatchString(route.Path) {
			continue
		}
		stored := decode[version](t, route.Answer)
		origin, isCard := strings.CutSuffix(stored.Documents[0], cardPath)
		if !isCard || len(stored.Documents) > 1 {
			continue
		}

		root, query := t.TempDir(), "?url="+url.QueryEscape(stored.Documents[0])
		file := filepath.Join(root, cardPath)
		noError(t, os.Mkdir(filepath.Join(root, path.Dir(cardPath)), 0o700))
		noError(t, os.WriteFile(file, r.get(t, "acme-admin", route.Path+"/card"+query), 0o600))
		if status, bundle := r.send(t, "acme-admin", route.Path+"/bundle"+query, nil); status == http.StatusOK {
			noError(t, os.WriteFile(file+".sigstore.json", bundle, 0o600))
		}
		output := decode[map[string]jsontext.Value](t, r.run(t, "inspect", root, "--origin", origin, "--json"))
		servers := decode[[]version](t, output["servers"])
		if !slices.ContainsFunc(servers, func(read version) bool { return read.Digest == stored.Digest && slices.Equal(read.Facts, stored.Facts) }) {
			t.Errorf("%s was stored as\n%v\nand its card now gives\n%v", route.Path, stored, servers)
		}
		compared++
	}
	if compared != 29 {
		t.Errorf("compared %d versions, want 29", compared)
	}
}
