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
	isAt := func(place string) bool { return strings.HasSuffix(filepath.ToSlash(absolute), "/"+place) }
	for _, h := range hosts.All {
		if slices.ContainsFunc(h.ProjectFiles, isAt) || slices.ContainsFunc(h.UserFiles, func(f hosts.File) bool { return strings.Contains(f.Path, "/") && isAt(f.Path) }) {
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
}

// Find returns the files that hosts keep for the user, and for the project from
// m.Dir up to the top of its repository. One that may exist but cannot be looked
// at is included, so that it is reported.
func (m Machine) Find() []File {
	var files []File
	seen := map[string]bool{}
	project := m.projectDirs()
	for _, h := range hosts.All {
		var paths []string
		for _, f := range h.UserFiles {
			paths = append(paths, expand(m.folder(f.Dir), f.Path)...)
		}
		users := len(paths)
		for _, dir := range project {
			for _, name := range h.ProjectFiles {
				paths = append(paths, expand(dir, name)...)
			}
		}
		for i, name := range paths {
			scope := User
			if i >= users {
				scope = Project
			}
			if !seen[name] && mayBeFile(name) {
				files, seen[name] = append(files, File{name, h, scope}), true
			}
		}
	}
	return files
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
	case name != hosts.AppData:
		return m.Getenv(name)
	case m.OS == "windows":
		return cmp.Or(m.Getenv("APPDATA"), inHome("AppData/Roaming"))
	case m.OS == "darwin":
		return inHome("Library/Application Support")
	}
	return cmp.Or(m.Getenv("XDG_CONFIG_HOME"), inHome(".config"))
}

func (m Machine) projectDirs() []string {
	var dirs []string
	for dir := m.Dir; !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
	}
	return dirs[:1]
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
