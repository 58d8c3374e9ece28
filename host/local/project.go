package local

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/carded-mcp/carded/launch"
)

const (
	// manifest makes a folder a project, so that launchers look no higher for one.
	manifest = "package.json"
	// returnShell takes a server from its launcher's folder back to the project.
	returnShell = "return.sh"
)

// ProjectFile returns the nearest file, in the working directory or above, from which a
// command's launcher could take code or settings. It is empty if there is none.
func (m Machine) ProjectFile(c launch.Command) string {
	l := launch.Read(c.WithBareNames(filepath.IsAbs))
	names := l.ProjectFiles()
	for dir := m.Dir; ; dir = filepath.Dir(dir) {
		for _, name := range names {
			isUsersOwn := dir == m.Home && (name == ".npmrc" || strings.HasPrefix(name, ".yarn"))
			if path := filepath.Join(dir, name); !isUsersOwn && exists(path) {
				return path
			}
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// leaveProject has the launcher run in a folder of its own. Each start gets a new one,
// so that nothing which a server writes there can choose the next one's code.
func (m Machine) leaveProject(p Process, l *launch.Launch) (Process, error) {
	p.Moved = !canReturn(l)
	if i := slices.IndexFunc(l.Options, m.namesProjectFile); i >= 0 {
		return Process{}, p.relativeError("the value of " + l.Options[i].Name)
	}
	if i := slices.IndexFunc(l.Args, isRelativePath); i >= 0 && p.Moved {
		return Process{}, p.relativeError(fmt.Sprintf("argument %d of the server", i+1))
	}
	files := map[string]string{manifest: `{"private":true}`}
	if !p.Moved {
		files[returnShell] = m.returnScript(p)
	}
	dir, err := m.privateFolder(files)
	if err != nil {
		return Process{}, fmt.Errorf("no folder can be made for the launcher: %w", err)
	}
	p.Dir, p.Environ = dir, append(p.Environ, "PWD="+dir)
	if !p.Moved {
		p.Environ = append(p.Environ, "npm_config_script_shell="+filepath.Join(dir, returnShell))
	}
	return p, nil
}

// canReturn reports whether the launcher starts the server through a shell that we can choose.
func canReturn(l *launch.Launch) bool {
	program := launch.ProgramName(l.Direct("")[0])
	return !onWindows && (program == "npx" || program == "npm") &&
		!slices.ContainsFunc(l.Options, func(o launch.Option) bool { return o.Name == "--script-shell" })
}

// returnScript is the shell for npm. Its --prefix would keep the working directory too, but npm
// then puts the project's node_modules/.bin on the PATH, where a script finds its node.
//
// npm runs install scripts with the same shell, in their packages' folders, and those stay
// there. Of the folders that it adds to the PATH, only the first is the package's.
func (m Machine) returnScript(p Process) string {
	path := strings.Join(pathOf(p.Environ), ":")
	return `#!/bin/sh
if [ . -ef "${0%/*}" ]; then
	cd ` + shellquote.Join(m.Dir) + ` || exit
	export INIT_CWD="$PWD" PATH="${PATH%%:*}"` + shellquote.Join(strings.TrimSuffix(":"+path, ":")) + `
	unset npm_config_script_shell
fi
exec /bin/sh "$@"
`
}

func (m Machine) privateFolder(files map[string]string) (string, error) {
	parent := cmp.Or(m.CacheDir, os.TempDir())
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(parent, "carded-")
	if err != nil {
		return "", err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil { //nolint:gosec // one of them is a script
			Process{Dir: dir}.Remove()
			return "", err
		}
	}
	return dir, nil
}

// Remove deletes the launcher's folder, unless the server has left files of its own there.
func (p Process) Remove() {
	if p.Dir == "" {
		return
	}
	for _, name := range []string{manifest, returnShell, "."} {
		_ = os.Remove(filepath.Join(p.Dir, name))
	}
}

// isRelativePath reports whether a word, or the value in an --option=value, can only be a
// path from the working directory.
func isRelativePath(word string) bool {
	if _, value, ok := strings.Cut(word, "="); ok {
		word = value
	}
	first, _, _ := strings.Cut(strings.ReplaceAll(word, `\`, "/"), "/")
	return first == "." || first == ".."
}

func (m Machine) namesProjectFile(o launch.Option) bool {
	return isRelativePath(o.Value) || filepath.IsLocal(o.Value) && exists(filepath.Join(m.Dir, o.Value))
}

// relativeError names the word by its place, since a value may be secret.
func (p Process) relativeError(place string) error {
	return fmt.Errorf("%s is a relative path, but the launcher must run in another folder, where it does not read the project's %s: give an absolute path",
		place, filepath.Base(p.ProjectFile))
}
