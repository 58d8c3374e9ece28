//go:build !unix

package wrap

import (
	"io/fs"
	"os"
)

// copyOwner does nothing where a new file has the permissions of its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
