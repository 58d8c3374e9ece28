package embedded

import (
	"os"
	"path/filepath"
	"runtime"
)

// DefaultDir returns the data directory to use when none is given:
// /var/lib/carded for root, and otherwise a folder among the user's application
// data. For a user without a home it is relative to the working directory.
func DefaultDir() string {
	if os.Geteuid() == 0 {
		return "/var/lib/carded"
	}
	base, err := userDataDir()
	if err != nil {
		return "carded-data"
	}
	return filepath.Join(base, "carded")
}

func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, ".local", "share"), nil
}
