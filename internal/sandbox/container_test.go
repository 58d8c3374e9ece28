//go:build linux

package sandbox_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/sandbox"
)

// No engine runs where these tests do. They show what an engine is told, and not what it does.

// standInEngine puts a program on the PATH that records its commands, and answers for a
// container. It returns a function that reads the record.
func standInEngine(t *testing.T, p sandbox.Prober, name string) func() string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir+"/server.js", nodeServer(""))
	write(t, binOf(p)+"/"+name, `#!/bin/sh
echo "$*" >>`+dir+`/record
case "$*" in
run*" node -p "*) echo '{"executable":"/usr/local/bin/node","machine":"arm64"}' ;;
run*) exec node `+dir+`/server.js ;;
esac`)
	return func() string {
		record, err := os.ReadFile(dir + "/record")
		check(t, err)
		return string(record)
	}
}

// wantConfined checks the last container of a record.
func wantConfined(t *testing.T, record string, words ...string) {
	t.Helper()
	run := record[strings.LastIndex(record, "\nrun "):]
	name := regexp.MustCompile(`--name (\S+)`).FindStringSubmatch(run)[1]
	for _, want := range append(words, "--network none", "--read-only", "--cap-drop ALL", "--security-opt no-new-privileges", "--pids-limit 256",
		"--memory 1073741824", "--tmpfs /tmp:mode=1777,size=134217728", "--env https_proxy= ", "\nrm --force --volumes "+name) {
		if !strings.Contains(run, want) {
			t.Errorf("%q is missing from %s", want, run)
		}
	}
}

func TestAnImageRunsByItsDigest(t *testing.T) {
	t.Parallel()
	p, digest := newProber(t, "node"), "sha256:"+strings.Repeat("ab", 32)
	write(t, binOf(p)+"/docker", "#!/bin/sh\nexit 1") // a client without an engine
	record := standInEngine(t, p, "podman")
	p.Isolation = sandbox.None
	result := wantTools(t, p, sandbox.Request{
		Command: strings.Fields("docker run -i -e API_TOKEN -e MODE=all -v /home/ann:/data:ro --mount type=bind,src={dir},dst=/src --entrypoint serve images.example/acme/p:1.0.0 /data"),
		Content: []card.File{{Digest: digest}},
	}, "hello")
	if result.Isolation != sandbox.Container || !slices.Equal(result.Checked, []string{digest}) {
		t.Errorf("under %s, checked %q", result.Isolation, result.Checked)
	}
	image := "images.example/acme/p@" + digest
	wantConfined(t, record(), "--env API_TOKEN=carded-probe-dummy", "--env MODE=all", "--tmpfs /data:", "--tmpfs /src:", "--pull never --entrypoint=serve "+image+" /data\n")
	if !strings.Contains(record(), "pull --quiet "+image) || strings.Contains(record(), "/home/ann") {
		t.Errorf("the engine was told %s", record())
	}
}

func TestWithoutBubblewrapAPackageRunsInAContainer(t *testing.T) {
	t.Parallel()
	p, request := publish(t, "", "", nil)
	check(t, os.Remove(binOf(p)+"/bwrap"))
	record := standInEngine(t, p, "docker")
	p.NodeImage = "node:24-slim"
	if result := wantTools(t, p, request, "hello"); result.Isolation != sandbox.Container {
		t.Errorf("under %s", result.Isolation)
	}
	wantConfined(t, record(), "--user 65534:65534", "/package:/opt/package:ro,z node:24-slim /opt/package/node_modules/.bin/p\n")
}
