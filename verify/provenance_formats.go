package verify

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// A provenanceFormat is how one type of index serves provenance.
type provenanceFormat struct {
	// bundles returns the Sigstore bundles in what the index serves.
	bundles func(document []byte) ([][]byte, error)
	// predicate is a type of statement that counts besides SLSA provenance.
	predicate string
	// names reports whether a statement's subject is the file of that release.
	names func(subject string, release launch.Package, file card.File) bool
}

var provenanceFormats = map[string]provenanceFormat{
	packageurl.TypeNPM:    {bundles: npmBundles, names: namesNPMRelease},
	packageurl.TypePyPi:   {bundles: pep740Bundles, predicate: "https://docs.pypi.org/attestations/publish/v1", names: namesPythonFile},
	packageurl.TypeDocker: {bundles: splitBundles, predicate: "https://sigstore.dev/cosign/sign/v1", names: namesImage},
}

var slsaPredicates = []string{"https://slsa.dev/provenance/v0.2", "https://slsa.dev/provenance/v1"}

func (f provenanceFormat) isProvenance(predicate string) bool {
	return slices.Contains(slsaPredicates, predicate) || predicate != "" && predicate == f.predicate
}

// isOtherKind reports whether a bundle says that it is no provenance. One that
// cannot be read is left for verification to refuse.
func (f provenanceFormat) isOtherKind(bundle []byte) bool {
	var b struct {
		Envelope struct {
			Payload []byte `json:"payload"`
		} `json:"dsseEnvelope"`
	}
	var said statement
	return json.Unmarshal(bundle, &b) == nil && json.Unmarshal(b.Envelope.Payload, &said) == nil && !f.isProvenance(said.PredicateType)
}

func npmBundles(document []byte) (bundles [][]byte, err error) {
	var list struct {
		Attestations []struct {
			Bundle jsontext.Value `json:"bundle"`
		} `json:"attestations"`
	}
	if json.Unmarshal(document, &list) != nil || list.Attestations == nil {
		return nil, errors.New("it is not npm's list of attestations")
	}
	for _, attestation := range list.Attestations {
		bundles = append(bundles, attestation.Bundle)
	}
	return bundles, nil
}

func namesNPMRelease(subject string, release launch.Package, _ card.File) bool {
	named, err := launch.ParsePackage(subject)
	return err == nil && named.ID == release.ID && named.SameVersion(release)
}

// A pep740Attestation is a Sigstore bundle with its parts in other places.
type pep740Attestation struct {
	Material struct {
		Certificate jsontext.Value `json:"certificate"`
		Entries     jsontext.Value `json:"transparency_entries"`
	} `json:"verification_material"`
	Envelope struct {
		Statement jsontext.Value `json:"statement"`
		Signature jsontext.Value `json:"signature"`
	} `json:"envelope"`
}

// pep740Bundle is filled in with whole JSON values.
const pep740Bundle = `{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json",` +
	`"verificationMaterial":{"certificate":{"rawBytes":%s},"tlogEntries":%s},` +
	`"dsseEnvelope":{"payloadType":"application/vnd.in-toto+json","payload":%s,"signatures":[{"sig":%s}]}}`

// pep740Bundles ignores the publisher that a provenance names, which is not signed.
func pep740Bundles(document []byte) (bundles [][]byte, err error) {
	var provenance struct {
		Groups []struct {
			Attestations []pep740Attestation `json:"attestations"`
		} `json:"attestation_bundles"`
		pep740Attestation // a publisher's own file holds just one
	}
	if json.Unmarshal(document, &provenance) != nil || provenance.Groups == nil && provenance.Envelope.Statement == nil {
		return nil, errors.New("it is not a PEP 740 provenance or attestation")
	}
	add := func(a pep740Attestation) {
		bundles = append(bundles, fmt.Appendf(nil, pep740Bundle, a.Material.Certificate, a.Material.Entries, a.Envelope.Statement, a.Envelope.Signature))
	}
	if provenance.Groups == nil {
		add(provenance.pep740Attestation)
	}
	for _, group := range provenance.Groups {
		for _, attestation := range group.Attestations {
			add(attestation)
		}
	}
	return bundles, nil
}

// namesPythonFile goes by the file's name, which holds the package's name and version.
// A caller that has only a digest leaves the file's name empty.
func namesPythonFile(subject string, release launch.Package, file card.File) bool {
	version, ok := release.VersionOfFile(subject)
	return ok && (file.Name == "" || subject == file.Name) && release.SameVersion(launch.Package{ID: release.ID, Version: version})
}

// namesImage accepts a subject with no name, since cosign signs only the digest. A tag
// is compared where both sides have one that names a release.
func namesImage(subject string, release launch.Package, _ card.File) bool {
	if subject == "" || subject == "_" {
		return true
	}
	named, ok := launch.PackageFromSpec(packageurl.TypeDocker, subject)
	if parsed, err := launch.ParsePackage(subject); err == nil {
		named, ok = parsed, true
	}
	isVersionTag := func(p launch.Package) bool { return p.Pinned() && !p.IsDigest() }
	return ok && named.Name() == release.Name() && (!isVersionTag(named) || !isVersionTag(release) || named.SameVersion(release))
}
