package advisories

import (
	"archive/zip"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strings"
)

// The limits of a zip. Its directory is all of it that is held in memory at once.
const (
	maxZipBytes       = 2 << 30
	maxDirectoryBytes = 64 << 20
	maxUnpackedBytes  = 8 << 30
)

// zip reads the records in an archive, and writes no file. Their places start with a prefix.
// It returns an [Error] if the archive as a whole cannot be read.
func (r *reading) zip(ctx context.Context, prefix string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return unreadable(err)
	}
	content := &rationed{file, maxDirectoryBytes}
	archive, err := zip.NewReader(content, info.Size())
	if content.left < 0 {
		return failed(CodeTooLarge, "its directory is larger than %d MiB", maxDirectoryBytes>>20)
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return failed(CodeBadZip, "it is not a whole zip: %v", err)
	}
	content.left = math.MaxInt64
	entries := slices.DeleteFunc(archive.File, func(entry *zip.File) bool {
		return slices.ContainsFunc(strings.Split(path.Clean(entry.Name), "/"), isHidden) || formatOf(entry.Name) == unread
	})
	var unpacked uint64
	for _, entry := range entries {
		unpacked += min(entry.UncompressedSize64, maxFileBytes) // package zip holds an entry to its stated size
	}
	if unpacked > maxUnpackedBytes {
		return failed(CodeTooLarge, "it unpacks to more than %d GiB", maxUnpackedBytes>>30)
	}
	for _, entry := range entries {
		if err := r.entry(ctx, prefix+entry.Name, entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) entry(ctx context.Context, name string, entry *zip.File) error {
	switch {
	case formatOf(name) == yamlFormat:
		r.note(name, errYAML)
	case formatOf(name) == zipFormat:
		r.note(name, failed(CodeBadZip, "a zip within a zip is not read"))
	case entry.UncompressedSize64 > maxFileBytes:
		r.note(name, errFileTooLarge)
	default:
		content, err := entry.Open()
		if err != nil {
			r.note(name, unreadable(err))
			return nil
		}
		defer content.Close()
		return r.file(ctx, name, content)
	}
	return nil
}

// rationed fails once more than a number of bytes have been asked of it.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, io.ErrShortBuffer
	}
	return r.ReaderAt.ReadAt(p, offset)
}
