// Package backup writes a registry's database and signing keys to one archive,
// and puts them back.
//
// An archive is a zip file of two entries: database.dump, in pg_dump's custom
// format, and signing-key.pem. The keys open the credentials in the dump.
package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/carded-mcp/carded/internal/textfile"
)

const (
	dumpEntry = "database.dump"
	keysEntry = "signing-key.pem"
	// private is the mode of every file that holds a key.
	private = 0o600
)

// Create writes an archive of one instant of the database, which may be in use.
// The file appears whole or not at all, and replaces only an earlier archive.
func Create(ctx context.Context, path string, db Database, keyFile string) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	found, err := db.survey(ctx)
	if err != nil {
		return err
	}
	if found.newestKey == nil {
		return errors.New("no registry has run on this database, so there is nothing to back up")
	}
	taken := time.Now()
	return textfile.Stream(path, private, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		dump, err := archive.CreateHeader(entry(dumpEntry, taken))
		if err != nil {
			return err
		}
		if err := db.dump(ctx, found.schema, dump); err != nil {
			return err
		}
		// A key is in the file before it is in the database, so reading the file
		// last finds every key that the dump names.
		ring, err := readKeyFile(keyFile)
		if err != nil {
			return fmt.Errorf("%w; give the registry's --signing-key", err)
		}
		if ring.index(found.newestKey) < 0 {
			return fmt.Errorf("%s is not this database's signing key; give the registry's --signing-key", keyFile)
		}
		keys, err := archive.CreateHeader(entry(keysEntry, taken))
		if err != nil {
			return err
		}
		_, err = keys.Write(ring.encode())
		return errors.Join(err, archive.Close())
	})
}

// entry is not compressed, since pg_dump has seen to that.
func entry(name string, modified time.Time) *zip.FileHeader {
	header := &zip.FileHeader{Name: name, Method: zip.Store, Modified: modified.UTC()}
	header.SetMode(private)
	return header
}

// checkReplaceable keeps a slip of the hand from costing a file, such as the key.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name the archive to write", path)
	case info.Size() == 0:
		return nil
	}
	earlier, err := Open(path)
	if err != nil {
		return fmt.Errorf("will not replace a file that is no backup: %w", err)
	}
	return earlier.Close()
}

// An Archive is a backup whose checksums hold.
type Archive struct {
	// Taken is when the backup began. Later writes may be missing from it.
	Taken time.Time

	zip  *zip.ReadCloser
	keys keyring
}

// Open reads a whole archive, and refuses one that is damaged.
func Open(path string) (*Archive, error) {
	file, err := zip.OpenReader(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	archive := &Archive{zip: file}
	if err == nil {
		if err = archive.verify(); err != nil {
			file.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, or is not from carded backup: %w", path, err)
	}
	return archive, nil
}

func (a *Archive) verify() error {
	dump, err := a.zip.Open(dumpEntry)
	if err != nil {
		return err
	}
	defer dump.Close()
	info, err := dump.Stat()
	if err != nil {
		return err
	}
	a.Taken = info.ModTime()
	if _, err := io.Copy(io.Discard, dump); err != nil {
		return err
	}
	keys, err := a.zip.Open(keysEntry)
	if err != nil {
		return err
	}
	defer keys.Close()
	text, err := io.ReadAll(io.LimitReader(keys, maxKeyFileBytes))
	if err == nil {
		a.keys, err = parseKeys(text)
	}
	return err
}

// Close releases the file.
func (a *Archive) Close() error { return a.zip.Close() }
