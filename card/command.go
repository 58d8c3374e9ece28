package card

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/package-url/packageurl-go"
)

// MaxCommandBytes is the longest command line that is read.
const MaxCommandBytes = 8192

// Command is the argv that starts a local server.
type Command []string

// ParseCommand reads a JSON array of strings, or a line that a POSIX shell would
// split. Errors never repeat the command, which may hold a credential.
func ParseCommand(text string) (Command, error) {
	if len(text) > MaxCommandBytes {
		return nil, fmt.Errorf("the command is longer than %d bytes", MaxCommandBytes)
	}
	var argv []string
	var err error
	if strings.HasPrefix(strings.TrimSpace(text), "[") {
		err = json.Unmarshal([]byte(text), &argv)
	} else {
		argv, err = shellquote.Split(text)
	}
	if err != nil || len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command must be a JSON array of strings or a properly quoted command line")
	}
	return argv, nil
}

// String quotes the command for a POSIX shell. Different commands never give
// the same string.
func (c Command) String() string { return shellquote.Join(c...) }

// launcher is a program that downloads a package and runs it.
type launcher struct {
	verb        []string // the words that start it
	packageType string
	// packageFlags name the package, where the first argument otherwise does.
	packageFlags []string
	// valueFlags take the next argument.
	valueFlags []string
}

var (
	npmPackageFlags = []string{"-p", "--package"}
	npmValueFlags   = []string{"--registry", "--cache", "--prefix", "--userconfig", "-c", "--call"}
	uvValueFlags    = []string{"-p", "--python", "--with", "--index", "--index-url", "--extra-index-url", "--default-index", "--directory", "--env-file"}
	imageValueFlags = []string{
		"-e", "--env", "--env-file", "-v", "--volume", "--mount", "-p", "--publish", "--name", "--network",
		"-u", "--user", "-w", "--workdir", "--entrypoint", "--platform", "--pull", "-l", "--label", "-m", "--memory",
		"--cpus", "--cap-add", "--cap-drop", "--add-host", "--security-opt",
	}
	launchers = []launcher{
		{[]string{"npx"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"bunx"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"pnpx"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"npm", "exec"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"pnpm", "dlx"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"yarn", "dlx"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"bun", "x"}, packageurl.TypeNPM, npmPackageFlags, npmValueFlags},
		{[]string{"uvx"}, packageurl.TypePyPi, []string{"--from"}, uvValueFlags},
		{[]string{"uv", "tool", "run"}, packageurl.TypePyPi, []string{"--from"}, uvValueFlags},
		{[]string{"pipx", "run"}, packageurl.TypePyPi, []string{"--spec"}, []string{"--python", "--index-url"}},
		{[]string{"docker", "run"}, packageurl.TypeDocker, nil, imageValueFlags},
		{[]string{"podman", "run"}, packageurl.TypeDocker, nil, imageValueFlags},
	}
)

// Launch is what a command downloads before it runs.
type Launch struct {
	Packages []Package
	// Unpinned means that the same command may run other code tomorrow.
	Unpinned bool

	// plain means that no option of the launcher changes what it runs.
	plain     bool
	arguments []string // what the launched program is given
}

// Launch sees through launchers such as npx, uvx and docker run. It is zero for
// a command that runs an installed program.
func (c Command) Launch() Launch {
	c = c.unwrapped()
	for _, l := range launchers {
		if len(c) >= len(l.verb) && programName(c[0]) == l.verb[0] && slices.Equal([]string(c[1:len(l.verb)]), l.verb[1:]) {
			return l.read(c[len(l.verb):])
		}
	}
	return Launch{}
}

func (l launcher) read(args []string) Launch {
	launch := Launch{plain: true}
	var specs []string
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		flag, text, joined := strings.Cut(args[0], "=")
		args = args[1:]
		namesPackage := slices.Contains(l.packageFlags, flag)
		if !joined && len(args) > 0 && (namesPackage || slices.Contains(l.valueFlags, flag)) {
			text, args = args[0], args[1:]
		}
		if namesPackage {
			specs = append(specs, text)
		}
		launch.plain = launch.plain && slices.Contains([]string{"-y", "--yes", "-q", "--quiet"}, flag)
	}
	if len(args) > 0 {
		if len(specs) == 0 {
			specs = args[:1]
		}
		launch.arguments = args[1:]
	}
	for _, spec := range specs {
		pkg, ok := packageFromSpec(l.packageType, spec)
		if ok {
			launch.Packages = append(launch.Packages, pkg)
		}
		launch.Unpinned = launch.Unpinned || !ok || !pkg.Pinned()
	}
	return launch
}

// Bridge returns the URL behind a command that only runs mcp-remote. A command
// that could run anything else, through an option of its launcher or a shell
// operator, is no bridge.
func (c Command) Bridge() (string, bool) {
	inner := c.unwrapped()
	if len(inner) == 0 || len(inner) < len(c) && strings.ContainsAny(strings.Join(inner, ""), "&|<>^\n\r") {
		return "", false
	}
	args := []string(inner[1:])
	if programName(inner[0]) != "mcp-remote" {
		launch := c.Launch()
		if !launch.plain || len(launch.Packages) != 1 || launch.Packages[0].ID != "pkg:npm/mcp-remote" {
			return "", false
		}
		args = launch.arguments
	}
	for len(args) > 2 && args[0] == "--header" {
		args = args[2:]
	}
	if len(args) == 0 || !strings.Contains(args[0], "://") {
		return "", false
	}
	return args[0], true
}

// unwrapped drops the "cmd /c" that Windows needs in front of a script.
func (c Command) unwrapped() Command {
	if len(c) > 2 && programName(c[0]) == "cmd" && strings.EqualFold(c[1], "/c") {
		return c[2:]
	}
	return c
}

func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}
