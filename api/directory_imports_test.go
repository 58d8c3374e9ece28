package api_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// importEntry imports com.acme/db with one package, and with members of its official _meta.
func (g *gallery) importEntry(pkg, official string) v1.Server {
	entry := `{"server":{"name":"com.acme/db","version":"1.0.0","packages":[` + pkg + `]},"_meta":{"io.modelcontextprotocol.registry/official":{` + official + `}}}`
	registrytest.Post[v1.ImportResult](g.Client, "/v1/imports", v1.ImportRequest{Source: "https://registry.example", Entries: []jsontext.Value{[]byte(entry)}})
	return registrytest.Get[v1.ServerList](g.Client, "/v1/servers?delisted=true").Servers[0]
}

func (g *gallery) wantVerdict(parameter, value string, want trust.Verdict) {
	g.t.Helper()
	if d := g.DecideOn(parameter, value); d.Verdict != want {
		g.t.Errorf("%s: got %s %v, want %s", value, d.Verdict, d.Reasons, want)
	}
}

const (
	noNetwork = `"runtimeArguments":[{"type":"named","name":"--network","value":"none"}]`
	readOnly  = `"packageArguments":[{"type":"named","name":"--read-only"}]`
	variables = `"environmentVariables":[{"name":"READ_ONLY","value":"true"},{"name":"TOKEN","isRequired":true,"isSecret":true}]`
	stdio     = `"transport":{"type":"stdio"}`
)

func TestAnImportedImageIsServedAsApproved(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	const image = `{"registryType":"oci","registryBaseUrl":"https://images.acme.example","identifier":"acme/db","version":"1.0.0","runtimeHint":"docker",`
	g.Approve(g.importEntry(image+noNetwork+","+readOnly+","+variables+"}", ""))
	const served = `"packages":[{"registryType":"oci","identifier":"images.acme.example/acme/db:1.0.0","runtimeHint":"docker",` + noNetwork + "," + readOnly + "," + variables + "," + stdio + "}]"
	g.wantIn(g.get("", http.StatusOK), served)
	g.wantIn(g.export("kiro").Content, `"identifier":"images.acme.example/acme/db:1.0.0"`,
		`{"type":"positional","value":"--network"},{"type":"positional","value":"none"},{"type":"positional","value":"-e"},{"type":"positional","value":"READ_ONLY"}`,
		`"packageArguments":[{"type":"positional","value":"--read-only"}]`, `{"name":"READ_ONLY","value":"true"`)
	g.wantLeftOut("bob", "lose its variables")
	g.wantIn(g.export("claude-code").Content, `"--network","none","-e","READ_ONLY","-e","TOKEN","images.acme.example/acme/db:1.0.0","--read-only"]`)

	const command = "docker run -i --rm --network none -e READ_ONLY -e TOKEN images.acme.example/acme/db:1.0.0 --read-only"
	g.wantVerdict("command", command, trust.Allow)
	for _, setting := range []string{" --read-only", " --network none", "images.acme.example/"} {
		g.wantVerdict("command", strings.Replace(command, setting, "", 1), trust.Deny)
	}

	g.importEntry(image+noNetwork+","+readOnly+"}", "") // to drop a variable needs no review
	g.wantIn(g.get("", http.StatusOK), served)
	g.importEntry(image+readOnly+"}", "")
	g.wantVersions("")
}

func TestAnImportedPackageKeepsItsIndex(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	const private = `{"registryType":"npm","registryBaseUrl":"https://npm.acme.example","identifier":"db","version":"1.0.0",`
	const all = private + noNetwork + "," + readOnly + "," + variables + "," + stdio + "}"
	g.Approve(g.importEntry(all, ""))
	g.wantIn(g.get("", http.StatusOK), all)
	g.wantIn(g.export("kiro").Content, private, `"--network"`, `"--read-only"`, `"READ_ONLY"`)

	const overHTTP = private + readOnly + `,"transport":{"type":"streamable-http","url":"http://localhost:8080/mcp"}}`
	g.Approve(g.importEntry(overHTTP, ""))
	g.wantIn(g.get("", http.StatusOK), overHTTP)
	g.wantLeftOut("kiro", "only over stdio")
	g.wantVerdict("command", "npx --registry=https://npm.acme.example db@1.0.0 --read-only", trust.Allow)
	g.wantVerdict("command", "npx db@1.0.0 --read-only", trust.Deny)
}

func TestAPackageThatCannotBeServedWholeIsLeftOut(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	for _, test := range []struct{ settings, reason string }{
		{`"sandbox":true`, "cannot say all that was approved"},
		{`"environmentVariables":[{"name":"NODE_OPTIONS","value":"--require ./x.js"}]`, "changes what code runs"},
		{`"runtimeArguments":[{"type":"named","name":"--registry","valueHint":"index","isRequired":true}]`, "cannot hold a host to"},
	} {
		g.Approve(g.importEntry(`{"registryType":"npm","identifier":"db","version":"1.0.0",`+test.settings+"}", ""))
		g.wantVersions("")
		g.wantIn(g.get("?include_deleted=true", http.StatusOK), `"leftOut":[`, test.reason)
		g.wantLeftOut("kiro", test.reason)
	}
}

func TestARevokedPackageIsNotServedInAnothersArguments(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	g.Approve(g.importEntry(`{"registryType":"pypi","identifier":"db","version":"1.0.0","runtimeArguments":[{"type":"named","name":"--with","value":"extra==1.0"}]}`, ""))
	g.wantVersions("", "1.0.0")
	g.Revoke(trust.Target{Package: "pkg:pypi/extra"})
	g.wantVersions("")
}

func TestAnImportedStatusIsShown(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	const pkg, deprecated = `{"registryType":"npm","identifier":"db","version":"1.0.0"}`, `"status":"deprecated","statusMessage":"Use db2."`
	server := g.importEntry(pkg, deprecated)
	if server.ListingStatus != (trust.ListingStatus{Status: "deprecated", StatusMessage: "Use db2."}) {
		t.Errorf("the server has %+v", server.ListingStatus)
	}
	if remarks := g.Review(server.ID).Remarks; !slices.Contains(remarks, `The registry that it was imported from lists it as deprecated: "Use db2."`) {
		t.Errorf("the review remarks %q", remarks)
	}
	g.Approve(server)
	g.wantIn(g.get("", http.StatusOK), deprecated)
	g.importEntry(pkg, `"status":"active"`)
	g.wantVersions("", "1.0.0")

	const deleted = `"status":"deleted","statusMessage":"Malware."`
	if server := g.importEntry(pkg, deleted); !server.Delisted || server.StatusMessage != "Malware." {
		t.Errorf("a deleted server: %+v", server)
	}
	g.wantVersions("")
	g.wantIn(g.get("?include_deleted=true", http.StatusOK), deleted)
}

func TestAHashPinsABundle(t *testing.T) {
	t.Parallel()
	g := newGallery(t)
	const bundle = `{"registryType":"mcpb","identifier":"https://acme.example/db.mcpb",`
	hashed := func(digit string) string {
		return bundle + `"fileSha256":"` + strings.Repeat(digit, 64) + `",` + stdio + "}"
	}
	server := g.importEntry(bundle+stdio+"}", "")
	purl := server.Packages[0]
	g.Approve(server)
	g.wantVerdict("package", purl, trust.Review)

	g.Approve(g.importEntry(hashed("a"), ""))
	g.wantVerdict("package", purl, trust.Allow)
	g.wantIn(g.get("", http.StatusOK), hashed("a"))

	g.importEntry(hashed("b"), "")
	g.wantVerdict("package", purl, trust.Review)
	g.wantVersions("")
}
