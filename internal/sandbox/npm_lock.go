package sandbox

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
)

// npmLock is a package-lock.json.
type npmLock struct {
	// Packages are by their folders. The project itself has the empty one.
	Packages map[string]lockedPackage `json:"packages"`
	Rest     jsontext.Value           `json:",embed"` //nolint:staticcheck // it does not know this option
}

type lockedPackage struct {
	Resolved  string            `json:"resolved,omitempty"`
	Integrity string            `json:"integrity,omitempty"`
	Programs  map[string]string `json:"bin,omitempty"`
	Needs     map[string]string `json:"dependencies,omitempty"`
	Rest      jsontext.Value    `json:",embed"` //nolint:staticcheck // as above
}

// readLock refuses a lock file that would have npm build a repository, copy from the
// machine's own files, or go past the index.
func readLock(file string) (lock npmLock, err error) {
	text, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(text, &lock)
	}
	if err != nil {
		return lock, fmt.Errorf("npm's lock file: %w", err)
	}
	for _, folder := range slices.Sorted(maps.Keys(lock.Packages)) {
		locked := lock.Packages[folder]
		if slices.ContainsFunc(slices.Collect(maps.Values(locked.Needs)), isWebAddress) {
			return lock, unsupported("a dependency is not from the index: %s names one by its URL", card.Quote(folder))
		}
		isDownload := locked.Resolved == "" || isWebAddress(locked.Resolved) // a package that comes inside another has no source
		if folder != "" && (!isDownload || !strings.HasPrefix(folder, "node_modules/") || strings.Contains(folder, "/../")) {
			return lock, unsupported("a dependency is not from the index: %s", card.Quote(folder))
		}
	}
	return lock, nil
}

func isWebAddress(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}

// require makes a digest, as ALGORITHM:HEX, the only one that npm accepts for a package.
func (l npmLock) require(folder, digest string) error {
	algorithm, digits, _ := strings.Cut(digest, ":")
	sum, err := hex.DecodeString(digits)
	if err != nil || len(sum) == 0 || algorithm != "sha512" && algorithm != "sha256" {
		return unsupported("the recorded digest %s cannot be checked", card.Quote(digest))
	}
	locked, integrity := l.Packages[folder], algorithm+"-"+base64.StdEncoding.EncodeToString(sum)
	if strings.Contains(locked.Integrity, algorithm+"-") && !slices.Contains(strings.Fields(locked.Integrity), integrity) {
		return fmt.Errorf("%w: the index now lists %s", ErrOtherBytes, card.Quote(locked.Integrity))
	}
	locked.Integrity = integrity
	l.Packages[folder] = locked
	return nil
}

func (l npmLock) write(file string) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}
