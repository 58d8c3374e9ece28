package card_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

func TestAPackagesCommandFollowsFromItsSettings(t *testing.T) {
	const npm, key = `{"registryType":"npm","identifier":"p","version":"1.0.0"`, "ghp_0123456789abcdefghijABCDEFGHIJ012345"
	for _, test := range []struct {
		packages, commands string
		served             bool
	}{
		{npm + `,"registryBaseUrl":"https://registry.npmjs.org/","runtimeArguments":[{"value":"-y"}]}`, "npx -y -y p@1.0.0", true},
		{`{"registryType":"pypi","identifier":"P_q","version":"1.0","registryBaseUrl":"https://py.example/simple"}`, "uvx --index-url https://py.example/simple p-q@1.0", true},
		{`{"registryType":"oci","identifier":"ghcr.io/a/b:1.0.0","registryBaseUrl":"https://ghcr.io"}`, "docker run -i --rm ghcr.io/a/b:1.0.0", true},
		{npm + `,"packageArguments":[{"type":"named","name":"--db","value":"x/{a.b}","variables":{"a.b":{}}}]}`, `npx -y p@1.0.0 --db x/\{a-b}`, true},
		{npm + `,"packageArguments":[{"type":"named","name":"--safe","value":true}]}`, "npx -y p@1.0.0 --safe true", true},
		// A secret, or a host's variable, is asked of the user.
		{npm + `,"packageArguments":[{"type":"named","name":"--token","value":"` + key + `"}]}`, `npx -y p@1.0.0 --token \{token}`, true},
		{npm + `,"packageArguments":[{"type":"named","name":"--home","value":"${HOME}"}]}`, `npx -y p@1.0.0 --home \{home}`, true},
		{npm + `,"environmentVariables":[{"name":"A","value":"` + key + `"},{"name":"B","default":"` + key + `"}]}`, "npx -y p@1.0.0", true},
		// A mere mention adds no launch.
		{npm + `},` + npm + `,"packageArguments":["--ro"]}`, "npx -y p@1.0.0 --ro", true},
		// No command is known to run just the package.
		{npm + `,"runtimeArguments":["other"]}`, "", true},
		{npm + `,"packageArguments":["{undeclared}"]}`, "", true},
		{`{"registryType":"nuget","identifier":"p","version":"1.0.0"}`, "", true},
		// A manifest would lose something, or hold a secret.
		{npm + `,"sandbox":true}`, "", false},
		{npm + `,"packageArguments":["--ro"],"package_arguments":[]}`, "", false},
		{npm + `,"packageArguments":[{"type":"other","value":"x"}]}`, "", false},
		{npm + `,"transport":{"type":"sse"}}`, "", false},
		{npm + `,"registryBaseUrl":"https://me:hunter2pass@npm.example"}`, "", false},
		{npm + `,"env":{"MODE":"read"}},` + npm + `,"env":{"MODE":"write"}}`, "npx -y p@1.0.0", false},
	} {
		launches := server(t, `{"name":"a","packages":[`+test.packages+`]}`).Launches()
		text := string(must(json.Marshal(launches)))
		if len(launches) != 1 || launches[0].Command != test.commands || (launches[0].Manifest != nil) != test.served || strings.Contains(text, key) {
			t.Errorf("%s:\n got %s\nwant %q, served %t", test.packages, text, test.commands, test.served)
		}
	}
}

func TestACommandsManifestIsTheSameLaunchOrNone(t *testing.T) {
	for line, want := range map[string]string{
		"pnpm dlx p@1.0.0 --ro":                                   "npx -y p@1.0.0 --ro",
		"cmd /c npx --registry=https://npm.example p@1.0.0":       "npx -y --registry https://npm.example p@1.0.0",
		"docker run -i --net=none -e READ_ONLY=true a/b:1.0.0 up": "docker run -i --rm --network none --env READ_ONLY=true a/b:1.0.0 up",
		"npx p@1.0.0 {dir...}":                                    `npx -y p@1.0.0 \{dir...}`,
		"npx -p p@1.0.0 sh":                                       "",
		"env READ_ONLY=true npx p@1.0.0":                          "",
		"docker --host tcp://other.example run a/b:1.0.0":         "",
		"uvx p[all]==1.0":                                         "",
		"npx p@1.0.0 ''":                                          "",
		"node server.js":                                          "",
	} {
		var got launch.Command
		if m := server(t, `{"name":"a","command":"`+line+`"}`).Launches()[0].Manifest; m != nil {
			got, _ = m.Command()
		}
		check(t, line, got.String(), want)
	}
}

// A manifest that is served, and imported by another registry, must arrive as it left.
func TestRealPackagesRoundTrip(t *testing.T) {
	root := os.Getenv("CARDED_TESTDATA")
	if root == "" {
		t.Skip("CARDED_TESTDATA is not set")
	}
	var packages, served int
	err := filepath.WalkDir(filepath.Join(root, "sites"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		reading, _ := card.Read("https://acme.example/card", "https://acme.example/card", must(os.ReadFile(path))) // many are no cards
		for _, listing := range reading.Listings {
			for _, l := range listing.Launches() {
				if l.Key == l.Command {
					continue
				}
				packages++
				if l.Manifest == nil {
					t.Logf("left out: %s in %s", l.Key, path)
					continue
				}
				served++
				text := string(must(json.Marshal(l.Manifest, json.Deterministic(true))))
				again := server(t, `{"name":"a","packages":[`+text+`]}`).Launches()[0].Manifest
				check(t, path, string(must(json.Marshal(again, json.Deterministic(true)))), text)
			}
		}
		return nil
	})
	if err != nil || served == 0 {
		t.Fatalf("%d packages are served: %v", served, err)
	}
	t.Logf("%d of %d packages are served", served, packages)
}
