package index

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
)

// walkTGZ reads all of body, and calls visit for each entry that is no folder. The name
// lacks the archive's first folder, which installers drop whatever it is called.
func walkTGZ(body io.Reader, visit func(name string, header *tar.Header, content io.Reader) error) error {
	unzipped, err := gzip.NewReader(body)
	if err == nil {
		err = walkTar(&io.LimitedReader{R: unzipped, N: maxUnpackedBytes}, visit)
	}
	if err != nil {
		return malformed(err, ProblemBadArchive, "the release's archive is not a whole .tgz")
	}
	return nil
}

func walkTar(content *io.LimitedReader, visit func(name string, header *tar.Header, content io.Reader) error) error {
	archive := tar.NewReader(content)
	for count, declared := 0, int64(0); ; count++ {
		header, err := archive.Next()
		switch {
		case content.N == 0:
			return unpacksTooLarge()
		case err == io.EOF: // not errors.Is: a body that was cut short wraps it
			return checkPadding(content)
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return err
		case count == maxEntries || header.Size > maxUnpackedBytes-declared:
			return unpacksTooLarge()
		case len(header.Name) > maxPathBytes:
			return problemf(card.ProblemTooLarge, "the release's archive has a path of over %d bytes", maxPathBytes)
		case header.Typeflag != tar.TypeXGlobalHeader && !staysInside(header):
			return outsideFolder(header.Name)
		case isAmbiguous(header):
			return problemf(ProblemBadArchive, "installers may differ on how to unpack %s in the release's archive", card.Quote(header.Name))
		case header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == tar.TypeDir:
			continue
		}
		declared += header.Size
		parts, _ := segments(header.Name)
		if err := visit(strings.ToValidUTF8(path.Join(parts[1:]...), "\uFFFD"), header, archive); err != nil {
			return err
		}
	}
}

// isAmbiguous reports whether npm could give an entry another path or length than
// archive/tar does, and so install a package.json that we never saw.
func isAmbiguous(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	if header.Typeflag == tar.TypeXGlobalHeader {
		return header.PAXRecords["path"]+header.PAXRecords["size"] != ""
	}
	folder, _, _ := strings.Cut(header.Name, "/")
	if strings.Contains(folder, `\`) || cmp.Or(header.PAXRecords["path"], header.Name) != header.Name {
		return true
	}
	return header.Size != 0 && header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeDir
}

// checkPadding reads what follows the mark that ends an archive. npm goes on unpacking
// there, so anything but zeros could hide files from us.
func checkPadding(rest io.Reader) error {
	const maxPadding = 1 << 20
	padding, err := io.ReadAll(io.LimitReader(rest, maxPadding+1))
	if err == nil && (len(padding) > maxPadding || len(bytes.Trim(padding, "\x00")) > 0) {
		return problemf(ProblemBadArchive, "the release's archive goes on after its end")
	}
	return err
}

// walkZip calls visit for each file, which unpacks only those that it opens.
func walkZip(data []byte, visit func(name string, file *zip.File) error) error {
	// archive/zip would hold every entry before we could count them.
	if bytes.Count(data, []byte("PK\x01\x02")) > maxEntries {
		return unpacksTooLarge()
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return notZip(err)
	}
	room := uint64(maxUnpackedBytes)
	for _, file := range archive.File {
		parts, inside := segments(file.Name)
		switch {
		case file.UncompressedSize64 > room:
			return unpacksTooLarge()
		case !inside:
			return outsideFolder(file.Name)
		case strings.HasSuffix(file.Name, "/"):
			continue
		}
		room -= file.UncompressedSize64
		if err := visit(strings.ToValidUTF8(path.Join(parts...), "\uFFFD"), file); err != nil {
			return notZip(err)
		}
	}
	return nil
}

func notZip(err error) *Error {
	return malformed(err, ProblemBadArchive, "the release's archive is not a whole zip file")
}

var windowsDrive = regexp.MustCompile(`^[A-Za-z]:`)

// segments splits a path as any system might, and reports whether it only leads down.
func segments(name string) (parts []string, inside bool) {
	name = strings.ReplaceAll(name, `\`, "/")
	parts = strings.Split(name, "/")
	return parts, !isRooted(name) && !slices.Contains(parts, "..")
}

func isRooted(name string) bool { return path.IsAbs(name) || windowsDrive.MatchString(name) }

// staysInside reports whether an entry, and what it links to, lie in the package's folder.
func staysInside(header *tar.Header) bool {
	parts, inside := segments(header.Name)
	target, targetInside := segments(header.Linkname)
	if header.Typeflag == tar.TypeSymlink && !isRooted(strings.Join(target, "/")) {
		from := path.Dir(path.Join(parts[1:]...))
		targetInside = !strings.HasPrefix(path.Join(from, path.Join(target...))+"/", "../")
	}
	return inside && targetInside
}

// An entryReader bounds the files that are parsed for one release, each and together.
type entryReader struct{ total int }

func (r *entryReader) read(name string, content io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxValueBytes+1))
	if len(data) > maxValueBytes {
		return nil, problemf(card.ProblemTooLarge, "%s in the release's archive is larger than %d bytes", card.Quote(name), maxValueBytes)
	}
	r.total += len(data)
	if r.total > maxParsedBytes {
		return nil, problemf(card.ProblemTooLarge, "the release has over %d bytes of manifests", maxParsedBytes)
	}
	return data, err
}

func unpacksTooLarge() *Error {
	return problemf(card.ProblemTooLarge, "the release's archive unpacks to more than %d bytes or %d files", maxUnpackedBytes, maxEntries)
}

func outsideFolder(name string) *Error {
	return problemf(ProblemBadArchive, "the release's archive has a path outside its folder, at %s", card.Quote(name))
}

func digestMismatch(what string) *Error {
	return problemf(ProblemDigestMismatch, "%s does not have the digest that the index states", what)
}
