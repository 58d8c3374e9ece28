package card

import (
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"
)

// Launch is what a command downloads before it runs.
type Launch struct {
	Packages []Package
	// Unpinned means that the same command may run other code tomorrow.
	Unpinned bool
	// Guessed means that a package follows an option which we do not know. It may
	// really be that option's value, and so a credential.
	Guessed bool

	// plain means that no option of the launcher changes what it runs.
	plain     bool
	arguments []string // what the launched program is given
}

// Launch sees through launchers such as npx, uvx and docker run. It is zero for
// a command that runs an installed program.
func (c Command) Launch() Launch {
	c = c.unwrapped()
	for _, l := range launchers {
		for _, verb := range l.verbs {
			if len(c) >= len(verb) && programName(c[0]) == verb[0] && slices.Equal([]string(c[1:len(verb)]), verb[1:]) {
				return l.read(c[len(verb):])
			}
		}
	}
	return Launch{}
}

// launcher is a program that downloads a package and runs it.
type launcher struct {
	verbs       [][]string // the words that start it
	packageType string
	// packageFlags name the package, where the first operand otherwise does.
	packageFlags []string
	// extraFlags name further packages, separated by commas.
	extraFlags []string
	// valueFlags are the other flags that take the next argument.
	valueFlags []string
	// lateFlags means that it also takes flags after an operand, up to "--".
	lateFlags bool
}

var (
	npmPackageFlags = []string{"-p", "--package"}
	npmValueFlags   = []string{"--registry", "--cache", "--prefix", "--userconfig", "--loglevel", "-c", "--call"}
	harmlessFlags   = []string{"-y", "--yes", "-q", "--quiet", "--silent"}
	// bareFlags are the other common flags that take no value.
	bareFlags = []string{"-i", "-t", "-it", "--interactive", "--rm", "--init", "--read-only"}

	launchers = []launcher{{
		verbs:       [][]string{{"npx"}, {"bunx"}, {"pnpx"}, {"pnpm", "dlx"}, {"yarn", "dlx"}, {"bun", "x"}},
		packageType: packageurl.TypeNPM, packageFlags: npmPackageFlags, valueFlags: npmValueFlags,
	}, {
		verbs:       [][]string{{"npm", "exec"}, {"npm", "x"}},
		packageType: packageurl.TypeNPM, packageFlags: npmPackageFlags, valueFlags: npmValueFlags, lateFlags: true,
	}, {
		verbs:       [][]string{{"uvx"}, {"uv", "tool", "run"}},
		packageType: packageurl.TypePyPi, packageFlags: []string{"--from"}, extraFlags: []string{"-w", "--with"},
		valueFlags: []string{"-p", "--python", "--index", "--index-url", "--extra-index-url", "--default-index", "--directory", "--env-file"},
	}, {
		verbs:       [][]string{{"pipx", "run"}},
		packageType: packageurl.TypePyPi, packageFlags: []string{"--spec"}, valueFlags: []string{"--python", "--index-url"},
	}, {
		verbs:       [][]string{{"docker", "run"}, {"docker", "container", "run"}, {"podman", "run"}},
		packageType: packageurl.TypeDocker,
		valueFlags: []string{
			"-e", "--env", "--env-file", "-v", "--volume", "--mount", "--tmpfs", "-p", "--publish", "--name", "--network", "--net",
			"-h", "--hostname", "--dns", "--add-host", "-u", "--user", "-w", "--workdir", "--entrypoint", "--platform", "--pull",
			"-l", "--label", "-m", "--memory", "--cpus", "--gpus", "--device", "--shm-size", "--cap-add", "--cap-drop", "--security-opt",
		},
	}}
)

func (l launcher) read(args []string) Launch {
	launch := Launch{plain: true}
	var operands, specs, extras []string
	var mayTakeValue bool
	for len(args) > 0 && (len(operands) == 0 || l.lateFlags) {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			break
		}
		if !strings.HasPrefix(arg, "-") {
			launch.Guessed = launch.Guessed || mayTakeValue && len(operands)+len(specs) == 0
			operands = append(operands, arg)
			continue
		}
		flag, text, joined := strings.Cut(arg, "=")
		namesPackage, namesExtras := slices.Contains(l.packageFlags, flag), slices.Contains(l.extraFlags, flag)
		takesValue := namesPackage || namesExtras || slices.Contains(l.valueFlags, flag)
		if !joined && len(args) > 0 && takesValue {
			text, args = args[0], args[1:]
		}
		mayTakeValue = !joined && !takesValue && !slices.Contains(harmlessFlags, arg) && !slices.Contains(bareFlags, arg)
		if namesPackage {
			specs = append(specs, text)
		} else if namesExtras {
			extras = append(extras, strings.Split(text, ",")...)
		}
		launch.plain = launch.plain && slices.Contains(harmlessFlags, arg)
	}
	operands = append(operands, args...)
	if len(operands) > 0 {
		if len(specs) == 0 {
			specs = []string{operands[0]}
		}
		launch.arguments = operands[1:]
	}
	for _, spec := range append(specs, extras...) {
		pkg, ok := packageFromSpec(l.packageType, spec)
		if ok {
			launch.Packages = append(launch.Packages, pkg)
		}
		launch.Unpinned = launch.Unpinned || !ok || !pkg.Pinned()
	}
	return launch
}
