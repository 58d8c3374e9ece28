package sandbox

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Isolation is what kept a server from the machine.
type Isolation string

// The isolations.
const (
	Bubblewrap Isolation = "bubblewrap"
	Container  Isolation = "container"
	// None gives the server the user's files and network, though not the environment.
	None Isolation = "none"
)

// Where a server finds things inside bubblewrap or a container.
const (
	jailedPackage = "/opt/package"
	jailedScratch = "/tmp"
	jailedFolder  = "/tmp/empty"
	// nobody is the id of the user and the group that own nothing.
	nobody = "65534"
)

// jailPatience is how long a jail gets to show that it works. A container's image may be fetched first.
const jailPatience = 5 * time.Minute

// process is a program to run in a jail.
type process struct {
	argv []string
	// environ holds NAME=value, to which the jail adds only PATH, HOME and their like.
	environ []string
	// folders are to exist and be empty, unless the jail has something of its own there.
	folders []string
}

// layout says where things are, as the server sees them.
type layout struct {
	packageDir, emptyFolder string
	runtime                 runtimeInfo
}

// jail runs the processes of one probe.
type jail interface {
	isolation() Isolation
	layout() layout
	// command returns what starts the process, and what to call once that has ended.
	command(process) (cmd *exec.Cmd, cleanup func(), err error)
}

// chooseJail returns a jail in which the package's runtime was seen to work, so that a
// later failure is the package's own.
func (j *job) chooseJail(ctx context.Context) (jail, error) {
	ctx, cancel := context.WithTimeout(ctx, jailPatience)
	defer cancel()
	switch {
	case j.runtime == nil || j.Isolation == Container:
		return asMachineError(newContainer(ctx, j))
	case j.Isolation == Bubblewrap:
		return asMachineError(newBubblewrap(ctx, j))
	case j.Isolation == None:
		return asMachineError(newOpenJail(ctx, j))
	}
	found, first := newBubblewrap(ctx, j)
	if first == nil {
		return found, nil
	}
	found, second := newContainer(ctx, j)
	if second != nil {
		return nil, lacking("no sandbox works (%v; %v). Install bubblewrap on Linux, or Docker or Podman; or give --no-sandbox to run the package with your own rights", first, second)
	}
	return found, nil
}

func asMachineError(found jail, err error) (jail, error) {
	if err != nil {
		return nil, lacking("%v", err)
	}
	return found, nil
}

// outputIn runs a program of the machine's own in a jail, and returns what it printed.
func outputIn(ctx context.Context, in jail, argv ...string) ([]byte, error) {
	prepared, cleanup, err := in.command(process{argv: argv})
	if err != nil {
		return nil, err
	}
	defer cleanup()
	cmd := exec.CommandContext(ctx, prepared.Path, prepared.Args[1:]...)
	cmd.Env, cmd.Dir, cmd.ExtraFiles = prepared.Env, prepared.Dir, prepared.ExtraFiles
	return output(cmd)
}

// baseEnviron is all that a server gets besides its own variables.
func baseEnviron(scratch string, searchPath ...string) []string {
	return []string{"PATH=" + strings.Join(searchPath, string(filepath.ListSeparator)), "HOME=" + scratch, "TMPDIR=" + scratch, "LANG=C.UTF-8"}
}

// isWithin reports whether path is dir, or lies below it.
func isWithin(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
