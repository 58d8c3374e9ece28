//go:build !unix

package binary

import "syscall"

// background has nothing to set where there are no process groups.
func background() *syscall.SysProcAttr { return nil }
