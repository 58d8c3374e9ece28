package wrap

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/internal/textfile"
)

// historyFile is where the history of a host's file is kept, for the user's eyes alone. It is empty for nowhere.
type historyFile string

func historyOf(dir, path string) historyFile {
	if dir == "" {
		return ""
	}
	return historyFile(filepath.Join(dir, fmt.Sprintf("%x.json", sha256.Sum256([]byte(path)))))
}

// load returns no history for one that is missing or damaged, since undoing works without.
func (f historyFile) load() (h history) {
	data, err := textfile.ReadBytes(string(f), 4*config.MaxFileBytes)
	if err != nil || json.Unmarshal(data, &h) != nil {
		return history{}
	}
	return h
}

func (f historyFile) save(h history) error {
	if f == "" {
		return nil
	}
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return textfile.Write(string(f), data, 0o600)
}

func (f historyFile) remove() { _ = os.Remove(string(f)) } // there may be none
