package index

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"deps.dev/util/semver"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// A pypiFile is a wheel or a source archive. Its digest is empty unless a SHA-256 is stated.
type pypiFile struct {
	card.File
	// version is as the file's name spells it.
	version         string
	url, provenance string
	// yanked is the reason, and never empty for a file that is yanked.
	yanked     string
	uploadedAt time.Time
	// size is 0 if it is not stated.
	size int64
	// hasMetadata means that the index serves the file's metadata beside it, by PEP 658.
	hasMetadata bool
}

var pureWheel = regexp.MustCompile(`-(py2\.)?py3-none-any\.whl$`)

func (f pypiFile) isWheel() bool        { return strings.HasSuffix(f.Name, ".whl") }
func (f pypiFile) isSource() bool       { return !f.isWheel() }
func (f pypiFile) fitsEverywhere() bool { return pureWheel.MatchString(f.Name) }

var sha256Digits = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

func sha256Digest(digits string) string {
	if !sha256Digits.MatchString(digits) {
		return ""
	}
	return "sha256:" + strings.ToLower(digits)
}

// readPyPIFiles reads a project's page in JSON or HTML, and returns the files that an installer would consider.
func readPyPIFiles(body io.Reader, pkg launch.Package) (files []pypiFile, err error) {
	add := func(f pypiFile) error {
		version, ok := pkg.VersionOfFile(f.Name)
		switch {
		case !ok:
			return nil
		case len(files) == maxListed || len(f.Name) > maxVersionBytes || max(len(f.url), len(f.provenance)) > maxURLBytes:
			return problemf(card.ProblemTooLarge, "the package has more than %d files, or one with a name or URL that is too long", maxListed)
		}
		f.version = version
		files = append(files, f)
		return nil
	}
	what := "the page of " + card.Quote(pkg.IndexName())
	buffered := bufio.NewReader(body)
	start, _ := buffered.Peek(512) // a failure comes again with the next read
	if bytes.HasPrefix(bytes.TrimLeft(start, "\uFEFF \t\r\n"), []byte("<")) {
		err = readPyPIHTML(buffered, what, add)
		if err == nil && len(files) == 0 {
			// A page to sign in on must not read as a package that is gone.
			err = problemf(ProblemBadDocument, "%s links to none of its files", what)
		}
	} else {
		err = readPyPIJSON(buffered, what, add)
	}
	return files, err
}

func readPyPIJSON(body io.Reader, what string, add func(pypiFile) error) error {
	type listed struct {
		Name   loose[string] `json:"filename"`
		URL    loose[string] `json:"url"`
		Hashes loose[struct {
			SHA256 string `json:"sha256"`
		}] `json:"hashes"`
		UploadedAt  loose[time.Time] `json:"upload-time"`
		Size        loose[int64]     `json:"size"`
		Provenance  loose[string]    `json:"provenance"`
		Yanked      jsontext.Value   `json:"yanked"`
		Metadata    jsontext.Value   `json:"core-metadata"`
		OldMetadata jsontext.Value   `json:"dist-info-metadata"`
	}
	hasFiles := false
	err := readObject(body, what, func(s *stream, name string) error {
		if name != "files" {
			return s.SkipValue()
		}
		hasFiles = true
		return s.array(func() error {
			l, err := decode[listed](s)
			if err != nil {
				return err
			}
			metadata := cmp.Or(l.Metadata.Kind(), l.OldMetadata.Kind())
			f := pypiFile{
				File: card.File{Name: l.Name.value, Digest: sha256Digest(l.Hashes.value.SHA256)}, url: l.URL.value, provenance: l.Provenance.value,
				uploadedAt: l.UploadedAt.value.UTC(), size: l.Size.value, hasMetadata: metadata == 't' || metadata == '{',
			}
			if kind := l.Yanked.Kind(); kind == 't' || kind == '"' {
				f.yanked = yankedFor(as[string](l.Yanked))
			}
			return add(f)
		})
	})
	if err == nil && !hasFiles {
		return problemf(ProblemBadDocument, "%s has no list of files", what)
	}
	return err
}

func yankedFor(reason string) string { return cmp.Or(notice(reason), "yanked") }

func readPyPIHTML(body io.Reader, what string, add func(pypiFile) error) error {
	tokens := html.NewTokenizer(body)
	tokens.SetMaxBuf(maxValueBytes)
	for tokens.Next() != html.ErrorToken {
		if tag, hasAttributes := tokens.TagName(); string(tag) == "a" && hasAttributes {
			if err := add(linkedFile(tokens)); err != nil {
				return err
			}
		}
	}
	switch err := tokens.Err(); {
	case err == io.EOF: //nolint:errorlint // a body that was cut short wraps it
		return nil
	case errors.Is(err, html.ErrBufferExceeded):
		return valueTooLarge()
	default:
		return malformed(err, ProblemBadDocument, "%s is not the HTML that was expected", what)
	}
}

func linkedFile(link *html.Tokenizer) (f pypiFile) {
	for more := true; more; {
		var name, value []byte
		name, value, more = link.TagAttr()
		switch text := strings.ToValidUTF8(string(value), "\uFFFD"); string(name) {
		case "href":
			if u, err := url.Parse(text); err == nil {
				f.Name, f.Digest = strings.ToValidUTF8(path.Base(u.Path), "\uFFFD"), sha256Digest(strings.TrimPrefix(u.Fragment, "sha256="))
				f.url, _, _ = strings.Cut(text, "#")
			}
		case "data-yanked":
			f.yanked = yankedFor(text)
		case "data-provenance":
			f.provenance = text
		case "data-core-metadata", "data-dist-info-metadata":
			f.hasMetadata = text != "false"
		}
	}
	return f
}

// A pypiDocument is a project's files, sorted into releases.
type pypiDocument struct {
	Memory
	// files are by version, and sorted by name.
	files map[string][]pypiFile
	// url is what the files' URLs are relative to.
	url string
}

func newPyPIDocument(pkg launch.Package, files []pypiFile, answer documentAnswer) pypiDocument {
	doc := pypiDocument{Memory: answer.memory, files: map[string][]pypiFile{}, url: answer.url}
	// 1.0 and 1.0.0 are one release, which keeps the spelling of its first file.
	spellings := map[string]string{}
	for _, file := range files {
		if key := releaseKey(file.version); key != "" && at(pkg, file.version).Pinned() {
			spellings[key] = cmp.Or(spellings[key], file.version)
			doc.files[spellings[key]] = append(doc.files[spellings[key]], file)
		}
	}
	for version, files := range doc.files {
		slices.SortFunc(files, func(a, b pypiFile) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest)) })
		doc.Versions = append(doc.Versions, pypiVersion(version, files))
	}
	doc.sort()
	doc.Newest = doc.resolvePyPI(at(pkg, ""))
	return doc
}

var paddedRelease = regexp.MustCompile(`^(\d+(?:\.\d+)*?)(?:\.0)*($|[^.\d]|\.\D)`)

// releaseKey is the same for all spellings of a version, and empty for what is none.
func releaseKey(version string) string {
	parsed, err := semver.PyPI.Parse(version)
	if err != nil {
		return ""
	}
	return paddedRelease.ReplaceAllString(parsed.Canon(true), "$1$2")
}

// pypiVersion dates a release by its last file, since one can be added at any time.
func pypiVersion(version string, files []pypiFile) Version {
	v := Version{Version: version, Attested: slices.ContainsFunc(files, func(f pypiFile) bool { return f.provenance != "" })}
	if !slices.ContainsFunc(files, func(f pypiFile) bool { return f.Digest == "" }) {
		for _, file := range files {
			v.Content = append(v.Content, file.File)
		}
	}
	if !slices.ContainsFunc(files, func(f pypiFile) bool { return f.uploadedAt.IsZero() }) {
		v.PublishedAt = slices.MaxFunc(files, func(a, b pypiFile) int { return a.uploadedAt.Compare(b.uploadedAt) }).uploadedAt
	}
	if !slices.ContainsFunc(files, func(f pypiFile) bool { return f.yanked == "" }) {
		v.Deprecated = files[0].yanked
	}
	return v
}

// resolvePyPI returns the version that pip would install, or "". It takes a prerelease only if
// nothing else fits, and what is yanked only if it is asked for by its version.
func (m Memory) resolvePyPI(pkg launch.Package) string {
	wanted := pkg.Version
	if exact := at(pkg, strings.TrimLeft(wanted, "=")); exact.Pinned() {
		key := releaseKey(exact.Version)
		return highest(pkg, m.Versions, func(v Version) bool { return releaseKey(v.Version) == key })
	}
	if wanted == "" || wanted == "latest" {
		return highest(pkg, m.Versions, func(v Version) bool { return v.Deprecated == "" })
	}
	if wanted[0] >= '0' && wanted[0] <= '9' {
		wanted = "==" + wanted // a package URL drops it from ==1.*
	}
	allowed, err := semver.PyPI.ParseConstraint(wanted)
	if err != nil {
		return ""
	}
	return highest(pkg, m.Versions, func(v Version) bool {
		version, err := semver.PyPI.Parse(v.Version)
		return err == nil && v.Deprecated == "" && (allowed.MatchVersion(version) || allowed.MatchVersionPrerelease(version))
	})
}

func (d pypiDocument) isScripted(version string) bool {
	return version != "" && buildScript(d.files[version]) == alwaysBuilds
}

func sortedKeys(set map[string]bool) []string { return slices.Sorted(maps.Keys(set)) }
