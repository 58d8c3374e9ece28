package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/trust/signed"
)

// snippetDriver follows one registry with the guide's class, and prints what it
// says of each URL. Then it replays the operator's list, which is not for it.
const snippetDriver = `
import { Revocations } from "./revocations.mjs";
const [registry, token, pin, ...urls] = process.argv.slice(2);
const revocations = new Revocations(registry, "default", token, pin);
console.log("at first", revocations.blocks("https://fine.example/mcp"));
await revocations.refresh();
console.log(urls.map((url) => revocations.blocks(url)).join(" "));
const foreign = await (await fetch(registry + "/v1/revocations.jws")).text();
const genuine = fetch;
globalThis.fetch = (url, init) => url.endsWith(".jws") ? new Response(foreign) : genuine(url, init);
await revocations.refresh().catch((error) => console.log(error.code));
`

func TestTheGuidesTypeScriptFollowsARotation(t *testing.T) {
	t.Parallel()
	modules := need.NodeModules(t)
	snippet := regexp.MustCompile("(?s)```ts\n(.*?)```").FindSubmatch(readFile(t, "../../docs/hosts/lists.md"))[1]
	source := tempFile(t, "revocations.mts", snippet)
	driver := filepath.Join(filepath.Dir(source), "driver.mjs")
	noError(t, os.WriteFile(driver, []byte(snippetDriver), 0o600))
	noError(t, os.Symlink(modules, filepath.Join(filepath.Dir(source), "node_modules")))
	script(filepath.Join(modules, "typescript/bin/tsc")).run(t, exitOK, "--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext", source)

	in := serve(t, "--key-overlap", "0s")
	pin := decode[signed.KeySet](t, in.get(t, keysPath, "")).Keys[0].KeyID
	in.revoke(t, "https://bad.example/mcp")
	in.revoke(t, "https://{team}.worse.example/mcp")
	in.run(t, exitOK, "revoke", "https://www.worst.example/mcp", "--whole-origin", "--reason", "Compromised.")
	wantAnswers := func(pin string) {
		t.Helper()
		script(driver).run(t, exitOK, in.URL, in.token, pin,
			"https://bad.example/mcp", "http://BAD.example./x/../%6dcp/?key=1", "https://red.worse.example/mcp", "https://bad.example/other", "https://fine.example/mcp",
			"https://worst.example", "http://www.worst.example:8080/a/b/c", "https://docs.worst.example/mcp",
		).wantText(t, "at first true", "true true true false false true true false", "ERR_JWT_CLAIM_VALIDATION_FAILED")
	}
	wantAnswers(pin)
	script(driver).run(t, exitNo, in.URL, in.token, strings.ToLower(pin)).wantText(t, "not pinned")

	in.run(t, exitOK, "rotate-key", "--data-dir", in.dataDir).wantText(t, "Added the key")
	stream, err := apiclient.Client{URL: in.URL, Token: in.token}.Do(t.Context(), apiclient.Request{Method: http.MethodGet, Path: "/v1/orgs/default/events"})
	noError(t, err)
	defer stream.Body.Close()
	in.Stop()
	if _, err := io.ReadAll(stream.Body); err != nil {
		t.Errorf("the shutdown cut a stream instead of ending it: %v", err)
	}
	in.start(t)
	if keys := decode[signed.KeySet](t, in.get(t, keysPath, "")); len(keys.Successions) != 1 {
		t.Fatalf("the key was not rotated: %+v", keys)
	}
	wantAnswers(pin)
}
