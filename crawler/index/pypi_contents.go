package index

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler/fetch"
)

// contents reads every wheel, since each can say something else, or the source archive
// if there is none. For a file that is too large, the index's copy of its metadata stands in.
func (p pypi) contents(ctx context.Context, doc pypiDocument, files []pypiFile) (*pythonContents, error) {
	if slices.ContainsFunc(files, pypiFile.isWheel) {
		files = slices.DeleteFunc(slices.Clone(files), pypiFile.isSource)
	}
	base, err := url.Parse(doc.url)
	if err != nil {
		return nil, ErrorOf(err)
	}
	contents := newPythonContents()
	room := int64(maxArchiveBytes)
	for _, file := range files {
		address, err := base.Parse(file.url)
		if err != nil {
			return nil, problemf(ProblemBadDocument, "%s has a malformed URL", card.Quote(file.Name))
		}
		address.Fragment = ""
		limit := room
		if file.isZip() {
			limit = min(room, maxWheelBytes)
		}
		var size int64
		err = problemf(card.ProblemTooLarge, "%s is too large to read, and the index does not serve its metadata", card.Quote(file.Name))
		if limit > 0 && file.size <= limit {
			size, err = p.readArchive(ctx, address, file, limit, contents)
		}
		// Where no size is stated, only a download shows that the file is too large.
		if err != nil && size == 0 && file.hasMetadata && ErrorOf(err).Problem.Code == card.ProblemTooLarge {
			err = p.readMetadata(ctx, address, file, contents)
		}
		if err != nil {
			return nil, err
		}
		room -= size
	}
	return contents, nil
}

func (f pypiFile) isZip() bool { return f.isWheel() || strings.HasSuffix(f.Name, ".zip") }

// readArchive returns the size of the file if it was downloaded whole, also with an error.
func (p pypi) readArchive(ctx context.Context, address *url.URL, file pypiFile, limit int64, contents *pythonContents) (size int64, err error) {
	if file.isZip() {
		select {
		case p.zipTurns <- struct{}{}:
			defer func() { <-p.zipTurns }()
		case <-ctx.Done():
			return 0, ErrorOf(ctx.Err())
		}
	}
	hash := sha256.New()
	var held bytes.Buffer
	req := fetch.Request{URL: address.String(), Accept: "*/*", MaxBytes: limit, Timeout: archiveTimeout}
	err = p.download(ctx, card.Quote(file.Name), req, func(body io.Reader) (err error) {
		body = io.TeeReader(body, hash)
		switch {
		case file.isZip():
			held.Grow(int(max(file.size, 0)) + bytes.MinRead)
			_, err = held.ReadFrom(body)
		case strings.HasSuffix(file.Name, "gz"):
			err = walkTGZ(body, func(name string, _ *tar.Header, content io.Reader) error {
				return contents.addSourceFile(name, content)
			})
		default: // an old format, whose dependencies show only when it is built
			_, err = io.Copy(io.Discard, body)
		}
		return err
	})
	size = max(int64(held.Len()), file.size)
	switch {
	case err != nil:
		return 0, err
	case "sha256:"+hex.EncodeToString(hash.Sum(nil)) != file.Digest:
		return size, digestMismatch(card.Quote(file.Name))
	case file.isZip():
		return size, contents.addZip(file, held.Bytes())
	}
	return size, nil
}

func (p pypi) readMetadata(ctx context.Context, archive *url.URL, file pypiFile, contents *pythonContents) error {
	address := *archive
	address.Path += ".metadata"
	req := fetch.Request{URL: address.String(), Accept: "*/*", MaxBytes: maxValueBytes}
	return p.download(ctx, "the metadata of "+card.Quote(file.Name), req, func(body io.Reader) error {
		return contents.read(file.Name, body, contents.addMetadata)
	})
}

func (c *pythonContents) addZip(archive pypiFile, data []byte) error {
	metadataFiles := 0
	err := walkZip(data, func(name string, file *zip.File) error {
		content, err := file.Open()
		if err != nil {
			return err
		}
		defer content.Close()
		if archive.isSource() {
			_, inFolder, _ := strings.Cut(name, "/")
			return c.addSourceFile(inFolder, content)
		}
		if wheelMetadata.MatchString(name) {
			metadataFiles++
		}
		return c.addWheelFile(name, content)
	})
	if err == nil && archive.isWheel() && metadataFiles != 1 {
		return problemf(ProblemBadArchive, "%s does not have exactly one METADATA", card.Quote(archive.Name))
	}
	return err
}
