package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/internal/textfile"
)

const maxPrivateFileBytes = 64 << 10

// loadPrivate reads a file that holds a token. It returns the zero value if there is none.
func loadPrivate[T any](path, remedy string) (value T, err error) {
	text, err := textfile.Read(path, maxPrivateFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	} else if err != nil {
		return value, err
	}
	if json.Unmarshal(text, &value) != nil { // the error could quote the token
		return *new(T), fmt.Errorf("%s is damaged: %s", path, remedy)
	}
	return value, nil
}

// savePrivate writes a file that only the user can read.
func savePrivate[T any](path string, value T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return textfile.Write(path, encoded, 0o600)
}
