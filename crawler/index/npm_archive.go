package index

import (
	"archive/tar"
	"bytes"
	"crypto/sha1" //nolint:gosec // old packages state no other digest
	"crypto/sha512"
	"encoding/hex"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/card"
)

// An npmArchive is what a release's archive says about installing it.
type npmArchive struct {
	digest   string
	manifest npmManifest
	// paths are those of the package's own files.
	paths []string
	// locked are the packages in npm-shrinkwrap.json.
	locked []lockedPackage
	// bundled has the install scripts of each package inside, by its folder.
	bundled map[string]map[string]string
	// bundledNames are those packages' names, in lower case.
	bundledNames map[string]bool
	// seen has each file that bears on an install, in lower case as some file systems have it.
	seen    map[string]bool
	entries entryReader
	// held counts the bytes of text that are kept.
	held int
}

func newNPMArchive() *npmArchive {
	return &npmArchive{bundled: map[string]map[string]string{}, bundledNames: map[string]bool{}, seen: map[string]bool{}}
}

const (
	shrinkwrapFile = "npm-shrinkwrap.json"
	// maxHeldBytes bounds the paths and scripts that are kept of one archive.
	maxHeldBytes = 16 << 20
)

// installFile captures the folder of a bundled package, if any, and the file's name.
var installFile = regexp.MustCompile(`^((?:node_modules/(?:@[^/]+/)?[^/]+/)*)(package\.json|binding\.gyp|npm-shrinkwrap\.json)$`)

// readNPMArchive reads all of body, and fails unless it has the digest that dist states.
func readNPMArchive(body io.Reader, dist npmDist) (*npmArchive, error) {
	stated := dist.content()
	if len(stated) > 1 || len(stated) == 0 && dist.SHA1.value == "" {
		return nil, problemf(ProblemBadDocument, "the index does not state one digest for the release's archive")
	}
	strong, weak := sha512.New(), sha1.New() //nolint:gosec // see the import
	a := newNPMArchive()
	if err := walkTGZ(io.TeeReader(body, io.MultiWriter(strong, weak)), a.add); err != nil {
		return nil, err
	}
	a.digest = "sha512:" + hex.EncodeToString(strong.Sum(nil))
	switch {
	case len(stated) == 1 && stated[0].Digest != a.digest, len(stated) == 0 && !strings.EqualFold(dist.SHA1.value, hex.EncodeToString(weak.Sum(nil))):
		return nil, digestMismatch("the release's archive")
	case !a.seen["package.json"]:
		return nil, problemf(ProblemBadArchive, "the release's archive has no package.json")
	}
	return a, nil
}

func (a *npmArchive) add(name string, header *tar.Header, content io.Reader) error {
	folded := strings.ToLower(strings.ToUpper(name))
	if !strings.HasPrefix(folded, "node_modules/") {
		a.paths = append(a.paths, name)
		a.held += len(name)
	}
	if groups := installFile.FindStringSubmatch(folded); groups != nil {
		if err := a.addInstallFile(groups[1], groups[2], header, content); err != nil {
			return err
		}
	}
	if a.held > maxHeldBytes {
		return problemf(card.ProblemTooLarge, "the release's archive has over %d bytes of paths and scripts", maxHeldBytes)
	}
	return nil
}

func (a *npmArchive) addInstallFile(folder, file string, header *tar.Header, content io.Reader) error {
	name := folder + file
	switch {
	case a.seen[name]:
		return problemf(ProblemBadArchive, "the release's archive has %s twice", card.Quote(name))
	case header.Typeflag != tar.TypeReg:
		return problemf(ProblemBadArchive, "%s in the release's archive is not a plain file", card.Quote(name))
	}
	a.seen[name] = true
	a.held += len(name)
	data, err := a.entries.read(name, content)
	switch {
	case err != nil:
		return err
	case name == "package.json":
		return parseArchived(name, data, &a.manifest)
	case name == shrinkwrapFile:
		var lock shrinkwrap
		err := parseArchived(name, data, &lock)
		a.locked = lock.packages()
		return err
	case file == "package.json":
		var m npmManifest
		err := parseArchived(name, data, &m)
		a.bundledNames[installedName(strings.TrimSuffix(folder, "/"))] = true
		// Whether it has a binding.gyp is known only at the end.
		a.bundled[folder] = m.installScripts(false)
		for _, command := range a.bundled[folder] {
			a.held += len(command)
		}
		return err
	}
	return nil
}

func parseArchived[T any](name string, data []byte, into *T) error {
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), into, lenient) != nil {
		return problemf(ProblemBadArchive, "%s in the release's archive is not the JSON that was expected", card.Quote(name))
	}
	return nil
}

// scripts returns all that an install may run, by the index's manifest or by the archive.
// A hook keeps its plain name unless the two disagree on it.
func (a *npmArchive) scripts(listed npmManifest) map[string]string {
	hasGyp := a.seen["binding.gyp"]
	scripts := listed.installScripts(hasGyp)
	for hook, command := range a.manifest.installScripts(hasGyp) {
		if other, ok := scripts[hook]; ok && other != command {
			hook += " (in the archive)"
		}
		scripts[hook] = command
	}
	for folder, bundled := range a.bundled {
		suffix := " (in " + strings.TrimSuffix(folder, "/") + ")"
		if a.seen[folder+"binding.gyp"] && bundled["preinstall"]+bundled["install"] == "" {
			scripts["install"+suffix] = nodeGyp
		}
		for hook, command := range bundled {
			scripts[hook+suffix] = command
		}
	}
	if len(scripts) == 0 {
		return nil
	}
	return scripts
}
