package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/trust/hosts"
)

// File is a configuration file.
type File struct {
	Path string
	// Host is nil where the path does not tell, and the file is then read as any
	// host might read it.
	Host *hosts.Host
	// Scope is empty for a file that was named and not found.
	Scope Scope
}

// Scope says whose a file is.
type Scope string

// The scopes. A System file is the administrator's, and applies to every user.
const (
	User    Scope = "user"
	Project Scope = "project"
	System  Scope = "system"
)

// Named returns the file at a path that a person gave.
func Named(name string) File {
	absolute, _ := filepath.Abs(name) // without it the host is merely unknown
	steps := strings.Split(filepath.ToSlash(absolute), "/")
	isAt := func(place string) bool {
		matched, _ := path.Match(place, path.Join(steps[max(len(steps)-1-strings.Count(place, "/"), 0):]...)) // the patterns are ours
		return matched
	}
	// Below a variable's folder, a path is too short to tell a host.
	isUsers := func(f hosts.File) bool {
		return slices.Contains([]string{hosts.Home, hosts.AppData, hosts.XDGConfig}, f.Dir) && strings.Contains(f.Path, "/") && isAt(f.Path)
	}
	for _, h := range hosts.Known {
		if slices.ContainsFunc(h.ProjectFiles, isAt) || slices.ContainsFunc(h.UserFiles, isUsers) {
			return File{Path: name, Host: h}
		}
	}
	return File{Path: name}
}

// Machine is where to look for files.
type Machine struct {
	// OS is a value of [runtime.GOOS].
	OS     string
	Getenv func(string) string
	// Dir is the absolute path of a folder in a project.
	Dir string
	// Root, if it is set, stands for / in the paths of the system's files.
	Root string
}

// Named is [Named], but also knows the files that only this machine's variables and system explain.
func (m Machine) Named(name string) File {
	if named := Named(name); named.Host != nil {
		return named
	}
	for _, found := range m.Find() {
		if local.SameFile(found.Path, name) {
			return File{Path: name, Host: found.Host}
		}
	}
	return File{Path: name}
}

// Find returns the files that hosts keep for the user, for the project from m.Dir up
// to the top of its repository or as far as the host looks, and for the machine. One that
// may exist but cannot be looked at is included, so that it is reported.
func (m Machine) Find() []File {
	var files []File
	seen := map[string]bool{}
	add := func(h *hosts.Host, scope Scope, paths []string) {
		for _, name := range paths {
			if !seen[name] && mayBeFile(name) {
				files, seen[name] = append(files, File{name, h, scope}), true
			}
		}
	}
	above := foldersUpFrom(m.Dir)
	project := above[:slices.Index(above, cmp.Or(Repository(m.Dir), m.Dir))+1]
	for _, h := range hosts.Known {
		for _, f := range h.UserFiles {
			add(h, User, expand(m.folder(f.Dir), f.Path))
		}
		dirs := project
		if h.AboveRepository {
			dirs = above
		}
		for _, dir := range dirs {
			for _, name := range h.ProjectFiles {
				add(h, Project, expand(dir, name))
			}
		}
		for _, f := range h.SystemFiles {
			// A host that is started without the variable reads the usual file.
			add(h, System, slices.Concat(expand(m.systemFolder(f.Dir), f.Name), expand(m.Getenv(f.Variable), "")))
		}
	}
	return files
}

// NameList returns the host's [hosts.Host.NameList], if the machine has it.
func (m Machine) NameList(h *hosts.Host) (File, bool) {
	if h.NameList == nil {
		return File{}, false
	}
	name := cmp.Or(m.Getenv(h.NameList.Variable), filepath.Join(m.systemFolder(h.NameList.Dir), h.NameList.Name))
	return File{name, h, System}, mayBeFile(name)
}

func (m Machine) systemFolder(dir hosts.SystemDir) string {
	switch m.OS {
	case "windows":
		variable, below, _ := strings.Cut(dir.Windows, "/")
		usual := `C:\` + strings.Replace(variable, "ProgramFiles", "Program Files", 1)
		return filepath.Join(cmp.Or(m.Getenv(variable), usual), below)
	case "darwin":
		return filepath.Join(m.Root, dir.MacOS)
	}
	return filepath.Join(m.Root, dir.Linux)
}

// folder is empty for one that the machine lacks.
func (m Machine) folder(name string) string {
	home := m.Getenv("HOME")
	if m.OS == "windows" {
		home = cmp.Or(m.Getenv("USERPROFILE"), home)
	}
	inHome := func(name string) string {
		if home == "" {
			return ""
		}
		return filepath.Join(home, filepath.FromSlash(name))
	}
	switch {
	case name == hosts.Home:
		return home
	case name == hosts.XDGConfig:
	case name != hosts.AppData:
		return m.Getenv(name)
	case m.OS == "windows":
		return cmp.Or(m.Getenv("APPDATA"), inHome("AppData/Roaming"))
	case m.OS == "darwin":
		return inHome("Library/Application Support")
	}
	return cmp.Or(m.Getenv("XDG_CONFIG_HOME"), inHome(".config"))
}

// Repository returns the top of the git repository that an absolute path is in, or "".
func Repository(dir string) string {
	for _, dir := range foldersUpFrom(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

func foldersUpFrom(dir string) (dirs []string) {
	for ; !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return dirs
}

// expand returns the paths that a pattern stands for below a folder, whose own
// name is no pattern.
func expand(dir, pattern string) []string {
	if dir == "" {
		return nil
	}
	names := []string{path.Clean(pattern)}
	if strings.Contains(pattern, "*") {
		names, _ = fs.Glob(os.DirFS(dir), pattern) // its only error is a bad pattern
	}
	for i, name := range names {
		names[i] = filepath.Join(dir, filepath.FromSlash(name))
	}
	return names
}

func mayBeFile(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	}
	return info.Mode().IsRegular() // reading a pipe might never end
}
