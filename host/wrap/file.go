package wrap

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unicode/utf16"

	"github.com/cenkalti/backoff/v5"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/internal/textfile"
)

var errRewritten = errors.New("another program keeps writing to it")

func realPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// version is a file as it was when it was read.
type version struct {
	path string
	info fs.FileInfo
	data []byte
}

func readVersion(path string) (v version, err error) {
	v.path = path
	if v.info, err = os.Stat(path); err != nil {
		return v, err
	}
	if !v.info.Mode().IsRegular() {
		return v, errors.New("it is not a regular file")
	}
	if v.data, err = textfile.ReadBytes(path, config.MaxFileBytes); err == nil && !v.seemsCurrent() {
		err = errRewritten
	}
	return v, err
}

func (v version) seemsCurrent() bool {
	now, err := os.Stat(v.path)
	return err == nil && os.SameFile(v.info, now) && now.Size() == v.info.Size() && now.ModTime().Equal(v.info.ModTime())
}

// checkWritable respects a file's own mode, which replacing it would pass over.
func (v version) checkWritable(d *config.Document) error {
	if v.info.Mode()&0o222 == 0 {
		return errors.New("it is read-only")
	}
	return v.checkEncoding(d)
}

func (v version) checkEncoding(d *config.Document) error {
	if !bytes.Equal(v.encode(d, d.Data), v.data) {
		return errors.New("it is not valid UTF-16")
	}
	return nil
}

// encode writes a document's text in the file's encoding.
func (v version) encode(d *config.Document, data []byte) []byte {
	if !d.Recoded {
		return data
	}
	var order binary.AppendByteOrder = binary.BigEndian
	if v.data[0] == 0xff {
		order = binary.LittleEndian
	}
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(byteOrderMark + string(data))) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return encoded
}

// replace puts data in the file's place in one step, with its mode and owner, unless the
// file has changed since it was read. The host knows the file by name.
func (v version) replace(ctx context.Context, data []byte, name string) error {
	next, err := os.CreateTemp(filepath.Dir(v.path), "."+filepath.Base(v.path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err = errors.Join(err, copyOwner(next, v.info), next.Chmod(v.info.Mode()), next.Sync(), next.Close()); err != nil {
		return err
	}
	if filepath.Base(name) == ".claude.json" {
		if err := takeLock(ctx, name+".lock"); err != nil {
			return err
		}
		defer os.Remove(name + ".lock")
	}
	// A clock may tick too slowly to tell, so the bytes are compared. The quick look comes last.
	if now, err := readVersion(v.path); err != nil || !bytes.Equal(now.data, v.data) || !v.seemsCurrent() {
		return errRewritten
	}
	return os.Rename(next.Name(), v.path)
}

// staleLock is the age at which Claude Code takes its lock for one that was left behind.
const staleLock = 10 * time.Second

// takeLock makes the folder that Claude Code holds while it reads and rewrites its file.
func takeLock(ctx context.Context, lock string) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		if info, err := os.Stat(lock); err == nil && info.IsDir() && time.Since(info.ModTime()) > staleLock {
			_ = os.Remove(lock) // if it stays, making it fails
		}
		err := os.Mkdir(lock, 0o700)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(staleLock+time.Second))
	if err != nil {
		return fmt.Errorf("its lock cannot be taken: %w", err)
	}
	return nil
}
