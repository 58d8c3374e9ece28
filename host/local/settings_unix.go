//go:build unix

package local

import (
	"fmt"
	"os"
	"syscall"
)

// IsAdministrator reports whether this process may write the machine's settings.
func IsAdministrator() bool { return os.Geteuid() == 0 }

func checkOnlyAdministratorWrites(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != 0 {
		return fmt.Errorf("%s does not belong to root", path)
	}
	if info.Mode().Perm()&0o022 != 0 {
		return fmt.Errorf("others than root can write to %s", path)
	}
	return nil
}
