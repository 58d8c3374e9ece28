//go:build linux || darwin

package embedded

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// An account is the user that PostgreSQL's programs run as. It is our own,
// unless we are root, as whom they refuse to run.
type account struct {
	// other is nil for our own account.
	other *syscall.Credential
}

// accountFor returns the account for the cluster in dir, which need not exist.
// A cluster keeps its owner, even if a better choice has appeared since.
func accountFor(dir string) (account, error) {
	self := os.Geteuid()
	owner, err := ownerOf(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return defaultAccount()
	case err != nil:
		return account{}, err
	case int(owner.Uid) == self:
		return defaultAccount()
	case self == 0:
		return switchTo(owner)
	default:
		return account{}, fmt.Errorf("%s belongs to user %d; run as that user, or take it over with: sudo chown -R %d %q",
			dir, owner.Uid, self, dir)
	}
}

func defaultAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.ParseUint(u.Uid, 10, 32)
		gid, gidErr := strconv.ParseUint(u.Gid, 10, 32)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return switchTo(&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)})
		}
	}
	return account{}, errors.New(`it cannot run as root; create a user "postgres" for it, or run carded as an ordinary user`)
}

func switchTo(other *syscall.Credential) (account, error) {
	if !hasProcFS() {
		return account{}, errors.New("root can start it only on Linux with /proc mounted; run carded as an ordinary user, or use --database-url")
	}
	return account{other: other}, nil
}

// command prepares a program to run as the account. It gets a session of its
// own, out of the reach of Ctrl-C, and none of the secrets or PG* settings in
// our environment.
func (a account) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.other, Setsid: true}
	cmd.Env = []string{"LC_ALL=C", "TZ=UTC"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

// admit returns a path by which cmd can reach the open directory dir.
//
// Another user may be unable to walk down to dir, through /root for example.
// It inherits the descriptor instead, whose entry in /proc leads straight
// there. That takes no capability, and grants nothing outside dir.
func (a account) admit(cmd *exec.Cmd, dir *os.File) string {
	if a.other == nil {
		return dir.Name()
	}
	const firstExtraFile = 3 // after standard input, output and error
	fd := firstExtraFile + len(cmd.ExtraFiles)
	cmd.ExtraFiles = append(cmd.ExtraFiles, dir)
	return "/proc/self/fd/" + strconv.Itoa(fd)
}

// own makes dir private to the account, as Postgres demands. A folder that root
// has made, or restored from a backup, changes hands with all that is in it.
func (a account) own(dir string) error {
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	owner, err := ownerOf(dir)
	if err != nil || a.other == nil || owner.Uid == a.other.Uid {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	uid, gid := int(a.other.Uid), int(a.other.Gid)
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return root.Lchown(name, uid, gid)
	})
	if err != nil {
		return err
	}
	// The top goes last, so that the next start resumes an interrupted handover.
	return os.Chown(dir, uid, gid)
}

func ownerOf(path string) (*syscall.Credential, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}, nil
}
