package crawler_test

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
	"github.com/carded-mcp/carded/test/testkit/need"
)

// siteLabel says what a site's files describe. A nil field is not scored.
type siteLabel struct {
	Slug, Kind               string
	Endpoints, Tools, Scopes []string
}

func TestPublicSitesAreReadAsLabelled(t *testing.T) {
	t.Parallel()
	data := need.TestData(t, "sites")
	scored, missed := map[string]int{}, map[string][]string{}
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(data, "EXPECTED.jsonl")))) {
		var label siteLabel
		if err := json.Unmarshal(line, &label, json.MatchCaseInsensitiveNames(true)); err != nil {
			t.Fatal(err)
		}
		servers := readWebRoot(t, os.DirFS(filepath.Join(data, label.Slug)))
		score := func(field string, right bool) {
			scored[field]++
			if !right {
				missed[field] = append(missed[field], label.Slug)
			}
		}
		if label.Kind != "" {
			score("kind", (len(servers) > 0) == (label.Kind == "server"))
		}
		for i, endpoint := range label.Endpoints {
			if strings.HasPrefix(endpoint, "/") {
				endpoint = filesSite + endpoint
			}
			label.Endpoints[i] = must(card.ParsePattern(endpoint)).String()
		}
		for kind, want := range map[card.Kind][]string{card.KindEndpoint: label.Endpoints, card.KindTool: label.Tools, card.KindScope: label.Scopes} {
			var got []string
			for _, server := range servers {
				got = append(got, keys(server, kind)...)
			}
			if want != nil {
				score(string(kind), slices.Equal(setOf(got), setOf(want)))
			}
		}
	}
	for field, total := range scored {
		right := total - len(missed[field])
		t.Logf("%s: %d of %d; missed %q", field, right, total, missed[field])
		if right*100 < total*95 {
			t.Errorf("%s is right for fewer than 95%% of the sites", field)
		}
	}
}

const filesSite = "https://origin.invalid"

// readWebRoot crawls the site. Labels cover every file, so it also crawls, as if
// pasted, each JSON file that the crawl of the site did not ask for.
func readWebRoot(t *testing.T, root fs.FS) []crawler.Found {
	crawl := func(url string) result {
		w := newWatch(t, url)
		w.Web, w.Live = crawler.Files{Root: root}, nil
		return w.crawl()
	}
	whole := crawl(filesSite)
	servers := whole.Servers
	err := fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		fetched := slices.ContainsFunc(whole.Fetches, func(f crawler.Fetch) bool { return strings.HasSuffix(f.URL, "/"+name) })
		if !fetched && card.LooksLikeCard(name) {
			servers = append(servers, crawl(filesSite+"/"+name).Servers...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return servers
}

func setOf[T cmp.Ordered](items []T) []T { return slices.Compact(slices.Sorted(slices.Values(items))) }
