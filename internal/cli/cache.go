package cli

import (
	"os"
	"path/filepath"
)

// CacheDir is where commands keep the public Sigstore root. It is empty, for no
// cache, where the user has no home.
func CacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "carded")
}
