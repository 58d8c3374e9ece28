// Package local says how a local server's command is to be run on this machine: which
// spelling and release of it, with which variables, and from which folder. The guard
// acts on the answers, and the audit foretells them.
package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/launch"
)

// Machine is where a command would be started.
type Machine struct {
	// Dir is the working directory, and Home the user's. Either may be unknown, and empty.
	Dir, Home string
	// Environ holds NAME=value.
	Environ []string
	// CacheDir is where private folders are made. With none, that is the system's place
	// for temporary files.
	CacheDir string
	Settings
}

// Here returns the machine as this process finds it.
func Here(settings Settings) Machine {
	m := Machine{Environ: settings.Environ(os.Environ()), Settings: settings}
	m.Dir, _ = os.Getwd()
	m.Home, _ = os.UserHomeDir()
	if settings.Sets("HOME") {
		m.Home = settings.valueOf("HOME")
	}
	m.Dir, m.Home = withoutLinks(m.Dir), withoutLinks(m.Home)
	if cache := settings.CacheDir(); cache != "" {
		m.CacheDir = filepath.Join(cache, "launch")
	}
	return m
}

// withoutLinks returns a folder as the programs that run in it see it.
func withoutLinks(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		return resolved
	}
	return dir
}

// WithBareNames takes the paths off a command's wrappers, launcher and bridge, if the bare
// names find the same files. Otherwise it returns the command as it is.
func (m Machine) WithBareNames(c launch.Command) launch.Command {
	bare := c.WithBareNames(m.IsBare)
	if _, assignments := bare.Unwrap(m.IsBare); slices.ContainsFunc(assignments, setsPath) {
		return c // under that PATH the bare name may find another file
	}
	return bare
}

// IsBare reports whether a program's name alone finds the file at path, without help from the
// working directory. It is false for a relative path, where a project could put anything.
func (m Machine) IsBare(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	found, ok := find(filepath.Base(path), m.searchPath(m.Environ))
	return ok && SameFile(path, found)
}

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func find(program string, folders []string) (path string, ok bool) {
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, true
		}
	}
	return "", false
}

// SearchPath returns the folders on the machine's PATH that no project fills.
func (m Machine) SearchPath() []string { return m.searchPath(m.Environ) }

// Find returns the path of a program in [Machine.SearchPath].
func (m Machine) Find(program string) (path string, ok bool) { return find(program, m.SearchPath()) }

// searchPath returns the folders on an environment's PATH that no project fills.
func (m Machine) searchPath(environ []string) []string {
	return slices.DeleteFunc(pathOf(environ), m.isProjectFolder)
}

func pathOf(environ []string) []string {
	for _, pair := range slices.Backward(environ) {
		if setsPath(pair) {
			return filepath.SplitList(pair[len("PATH="):])
		}
	}
	return nil
}

func setsPath(pair string) bool {
	name := nameOf(pair)
	return name == "PATH" || onWindows && strings.EqualFold(name, "PATH")
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// isProjectFolder is true of an empty or relative entry on the PATH, of any
// node_modules/.bin, and of whatever is in the project.
func (m Machine) isProjectFolder(folder string) bool {
	return !filepath.IsAbs(folder) || strings.HasSuffix(filepath.Clean(folder), filepath.Join("node_modules", ".bin")) ||
		m.inProject() && (contains(m.Dir, folder) || contains(m.Dir, withoutLinks(folder)))
}

// inProject is false where hosts start servers when no project is open: in the root, in
// the user's home or above it, and among Windows' own files.
func (m Machine) inProject() bool {
	inSystem := onWindows && contains(os.Getenv("SystemRoot"), m.Dir)
	return m.Dir != filepath.Dir(m.Dir) && !contains(m.Dir, m.Home) && !inSystem
}

// contains reports whether path is dir, or lies below it.
func contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
