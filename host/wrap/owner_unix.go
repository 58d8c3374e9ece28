//go:build unix

package wrap

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(to *os.File, from fs.FileInfo) error {
	owner := from.Sys().(*syscall.Stat_t)
	return to.Chown(int(owner.Uid), int(owner.Gid))
}
