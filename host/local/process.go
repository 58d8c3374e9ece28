package local

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// Process is how to start a command so that neither the environment nor the working
// directory chooses its code.
type Process struct {
	Argv launch.Command
	// Environ holds NAME=value. Of two with one name the later counts.
	Environ []string
	// Dir is empty for the working directory.
	Dir string

	// Dropped names the variables that were left out.
	Dropped []string
	// SkippedPath holds the entries that were taken off the PATH.
	SkippedPath []string
	// ProjectFile is a file that the launcher would have read, and so the reason for Dir.
	ProjectFile string
	// Moved means that the server itself runs in Dir, and not only its launcher.
	Moved bool
}

// Prepare returns the process for a command whose approval names the allowed variables.
// Call [Process.Remove] once it has ended.
func (m Machine) Prepare(c launch.Command, allowed []string) (Process, error) {
	// A launcher that was approved by its path reads a project's files like any other.
	bare := c.WithBareNames(filepath.IsAbs)
	l := launch.Read(bare)
	p := Process{Argv: c, Dropped: m.Dropped(allowed)}
	p.Environ = slices.DeleteFunc(slices.Clone(m.Environ), func(pair string) bool { return slices.Contains(p.Dropped, nameOf(pair)) })
	if l.Kind != launch.KindPackage && l.Kind != launch.KindBridge {
		if m.Sets("PATH") && filepath.Base(c[0]) == c[0] { // this process's own PATH is still the entry's
			return p, m.findLauncher(&p)
		}
		return p, nil
	}
	if slices.Equal(bare, c) {
		p.Argv, p.Environ = slices.Clone(l.Direct(runtime.GOOS)), append(p.Environ, l.Assignments()...)
	}
	if err := m.findLauncher(&p); err != nil {
		return Process{}, err
	}
	p.ProjectFile = m.ProjectFile(c)
	if p.ProjectFile == "" {
		return p, nil
	}
	return m.leaveProject(p, &l)
}

// Dropped names the variables of this machine's that a server is not to get, if its approval
// names those allowed.
func (m Machine) Dropped(allowed []string) (names []string) {
	for _, pair := range m.Environ {
		if name := nameOf(pair); m.Drops(name, allowed) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// findLauncher takes the project's folders off the PATH for the launcher and for all that
// it starts, since a script finds its interpreter there too.
func (m Machine) findLauncher(p *Process) error {
	folders := m.searchPath(p.Environ)
	p.SkippedPath = slices.DeleteFunc(pathOf(p.Environ), func(folder string) bool { return slices.Contains(folders, folder) })
	if !filepath.IsAbs(p.Argv[0]) {
		path, ok := find(p.Argv[0], folders)
		if !ok {
			return fmt.Errorf("%s is not on the PATH, outside the project's own folders", p.Argv[0])
		}
		p.Argv = slices.Concat(launch.Command{path}, p.Argv[1:])
	}
	p.Environ = slices.DeleteFunc(p.Environ, setsPath)
	if len(folders) > 0 { // an empty PATH would mean the working directory
		p.Environ = append(p.Environ, "PATH="+strings.Join(folders, string(os.PathListSeparator)))
	}
	if onWindows { // where cmd otherwise looks in the working directory first
		p.Environ = append(p.Environ, "NoDefaultCurrentDirectoryInExePath=1")
	}
	return nil
}
