package npmtest

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// Release is what a test publishes. It needs only a name and a version.
type Release struct {
	Name, Version string
	// At is when it was published and signed. The default is now.
	At time.Time
	// Tag comes to point at it. The default is latest.
	Tag        string
	Deprecated string

	Scripts      map[string]string
	Dependencies map[string]string
	// Tools are what its program offers. That is index.js, an MCP server on stdio which
	// answers every call with NAME@VERSION, and is installed under the package's name.
	Tools []string
	// Files are added to the archive, and may replace index.js and package.json.
	Files map[string]string
	// Archive is served in place of the one that would be packed.
	Archive []byte
	// Listed is a JSON object that is merged into the index's manifest, and not into the archive's.
	Listed string

	// Signer signs its provenance. With none it has no attestations.
	Signer sigstoretest.Identity
	// SignedAs is the package URL that the provenance names. The default is the release's own.
	SignedAs string
}

type manifest struct {
	Name             string            `json:"name"`
	Version          string            `json:"version"`
	Bin              map[string]string `json:"bin,omitempty"`
	Scripts          map[string]string `json:"scripts,omitempty"`
	Dependencies     map[string]string `json:"dependencies,omitempty"`
	Deprecated       string            `json:"deprecated,omitempty"`
	HasInstallScript bool              `json:"hasInstallScript,omitzero"`
	Dist             dist              `json:"dist,omitzero"`
	Rest             jsontext.Value    `json:",embed"` //nolint:staticcheck // it does not know this option
}

type dist struct {
	Tarball      string `json:"tarball"`
	Integrity    string `json:"integrity,omitempty"`
	SHA1         string `json:"shasum,omitempty"`
	Attestations struct {
		URL string `json:"url"`
	} `json:"attestations,omitzero"`
}

func (r Release) manifest() *manifest {
	return &manifest{
		Name: r.Name, Version: r.Version, Bin: map[string]string{path.Base(r.Name): "index.js"},
		Scripts: maps.Clone(r.Scripts), Dependencies: maps.Clone(r.Dependencies),
	}
}

// program is filled in with the names of its tools.
const program = `#!/usr/bin/env node
const { name, version } = require("./package.json");
const results = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name, version } }),
  ping: () => ({}),
  "tools/list": () => ({ tools: %s.map((name) => ({ name, description: "Does " + name + ".", inputSchema: { type: "object" } })) }),
  "tools/call": () => ({ content: [{ type: "text", text: name + "@" + version }] }),
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method]() } : { error: { code: -32601, message: "no such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
`

func (r Release) archive() []byte {
	if r.Archive != nil {
		return r.Archive
	}
	files := map[string]string{"package.json": string(encode(r.manifest())), "index.js": fmt.Sprintf(program, encode(r.Tools))}
	maps.Copy(files, r.Files)
	return indextest.PackFolder("package", files)
}

// attestations has the index's own receipt and then the provenance. It is nil without a signer.
func (r Release) attestations(sigstore *sigstoretest.Instance, digest string, at time.Time) []byte {
	if r.Signer == (sigstoretest.Identity{}) {
		return nil
	}
	name := cmp.Or(r.SignedAs, "pkg:npm/"+strings.Replace(r.Name, "@", "%40", 1)+"@"+r.Version)
	receipt := sigstoretest.Statement{PredicateType: "https://github.com/npm/attestation/tree/main/specs/publish/v0.1", Name: name, Digest: digest}
	provenance := sigstoretest.Statement{PredicateType: sigstoretest.SLSAProvenance, Name: name, Digest: digest}
	return fmt.Appendf(nil, `{"attestations":[{"predicateType":%q,"bundle":%s},{"predicateType":%q,"bundle":%s}]}`,
		receipt.PredicateType, indextest.Must(sigstore.StateWithKey(receipt, indextest.Must(sigstoretest.NewKey()), at)),
		provenance.PredicateType, indextest.Must(sigstore.State(provenance, r.Signer, at)))
}
