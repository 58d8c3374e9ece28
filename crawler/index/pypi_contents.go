package index

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
	for _, file := range files {
		address, err := base.Parse(file.url)
		if err != nil {
			return nil, problemf(ProblemBadDocument, "%s has a malformed URL", card.Quote(file.Name))
		}
		address.Fragment = ""
		limit := maxArchiveBytes - contents.downloaded
		if file.isZip() {
			limit = min(limit, maxWheelBytes)
		}
		switch {
		case limit <= 0 || file.size > limit:
			err = errTooLargeToRead
		case file.isZip():
			err = p.readZip(ctx, address, file, limit, contents)
		default:
			err = p.readSource(ctx, address, file, limit, contents)
		}
		if errors.Is(err, errTooLargeToRead) {
			err = p.readMetadata(ctx, address, file, contents)
		}
		if err != nil {
			return nil, err
		}
	}
	return contents, nil
}

var errTooLargeToRead = errors.New("the file is too large to read")

func (f pypiFile) isZip() bool { return f.isWheel() || strings.HasSuffix(f.Name, ".zip") }

// readChecked fails unless what parse reads is all of the file, with its digest.
func (p pypi) readChecked(ctx context.Context, address *url.URL, file pypiFile, limit int64, parse func(io.Reader) error) error {
	hash := sha256.New()
	req := fetch.Request{URL: address.String(), Accept: "*/*", MaxBytes: limit, Timeout: archiveTimeout}
	err := p.download(ctx, card.Quote(file.Name), req, func(body io.Reader) error { return parse(io.TeeReader(body, hash)) })
	if err == nil && "sha256:"+hex.EncodeToString(hash.Sum(nil)) != file.Digest {
		return digestMismatch(card.Quote(file.Name))
	}
	return err
}

func (p pypi) readSource(ctx context.Context, address *url.URL, file pypiFile, limit int64, contents *pythonContents) error {
	if !strings.HasSuffix(file.Name, "gz") {
		return nil // an old format, whose dependencies show only when it is built
	}
	contents.downloaded += max(file.size, 0)
	return p.readChecked(ctx, address, file, limit, func(body io.Reader) error {
		return walkTGZ(body, func(name string, _ *tar.Header, content io.Reader) error {
			return contents.addSourceFile(name, content)
		})
	})
}

func (p pypi) readZip(ctx context.Context, address *url.URL, file pypiFile, limit int64, contents *pythonContents) error {
	select {
	case p.zipTurns <- struct{}{}:
		defer func() { <-p.zipTurns }()
	case <-ctx.Done():
		return ErrorOf(ctx.Err())
	}
	var held bytes.Buffer
	held.Grow(int(max(file.size, 0)) + bytes.MinRead)
	err := p.readChecked(ctx, address, file, limit, func(body io.Reader) error {
		_, err := held.ReadFrom(body)
		return err
	})
	contents.downloaded += int64(held.Len())
	switch {
	case err == nil:
		return contents.addZip(file, held.Bytes())
	case ErrorOf(err).Problem.Code == card.ProblemTooLarge: // which only a download shows where no size is stated
		return errTooLargeToRead
	}
	return err
}

func (p pypi) readMetadata(ctx context.Context, archive *url.URL, file pypiFile, contents *pythonContents) error {
	if !file.hasMetadata {
		return problemf(card.ProblemTooLarge, "%s is too large to read, and the index does not serve its metadata", card.Quote(file.Name))
	}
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
