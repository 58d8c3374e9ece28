package local

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// IsAdministrator reports whether this process may write the machine's settings.
func IsAdministrator() bool { return windows.GetCurrentProcessToken().IsElevated() }

// administrators are the ids of SYSTEM, Administrators and TrustedInstaller.
var administrators = []string{"S-1-5-18", "S-1-5-32-544", "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"}

const (
	deleteChild = 0x40
	writeRights = windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | deleteChild | windows.DELETE |
		windows.WRITE_DAC | windows.WRITE_OWNER | windows.GENERIC_WRITE | windows.GENERIC_ALL
)

func checkOnlyAdministratorWrites(path string) error {
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	if owner, _, err := security.Owner(); err != nil || owner == nil || !slices.Contains(administrators, owner.String()) {
		return fmt.Errorf("%s does not belong to Administrators", path)
	}
	errOpen := fmt.Errorf("others than Administrators can write to %s", path)
	rules, _, err := security.DACL()
	if err != nil || rules == nil {
		return errOpen
	}
	for i := range uint32(rules.AceCount) {
		var rule *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(rules, i, &rule); err != nil {
			return err
		}
		grants := rule.Header.AceType == windows.ACCESS_ALLOWED_ACE_TYPE && rule.Header.AceFlags&windows.INHERIT_ONLY_ACE == 0
		if grants && rule.Mask&writeRights != 0 && !slices.Contains(administrators, (*windows.SID)(unsafe.Pointer(&rule.SidStart)).String()) {
			return errOpen
		}
	}
	return nil
}
