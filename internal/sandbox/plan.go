package sandbox

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

var ecosystems = map[string]ecosystem{
	packageurl.TypeNPM:    {installNPM, []string{"--ignore-scripts", "--legacy-peer-deps"}, &node},
	packageurl.TypePyPi:   {installPyPI, []string{"extras", "--with", "--python", "--no-build"}, &python},
	packageurl.TypeDocker: {pullImage, []string{"--entrypoint", "--workdir", "--platform", "--user", "--volume", "--mount", "--tmpfs", "--read-only"}, nil},
}

// plan is a command that the probe can honour in full.
type plan struct {
	launch launch.Launch
	ecosystem
	// name is the package's, as its own tools spell it.
	name string
	// settings are the NAME=value that the command itself gives, with their placeholders.
	settings []string
	// dummies name the variables that get a dummy value.
	dummies []string
}

// CheckCommand returns the [ErrUnsupported] of a command that no probe would even install.
func CheckCommand(command launch.Command) error {
	_, err := newPlan(Request{Command: command})
	return err
}

func newPlan(request Request) (plan, error) {
	p := plan{launch: launch.Read(request.Command)}
	if p.launch.Kind != launch.KindPackage {
		return plan{}, unsupported("it is not one launcher, such as npx, uvx or docker run, with one package")
	}
	pkg := p.launch.Package
	p.ecosystem, p.name = ecosystems[pkg.Type()], pkg.IndexName()
	if p.install == nil || pkg.ID != pkg.Name() {
		return plan{}, unsupported("%s is not from an npm, PyPI or image index", pkg)
	}
	for _, option := range p.launch.Options {
		if !slices.Contains(p.options, option.Name) {
			return plan{}, unsupported("it cannot honour %s's option %s", p.launch.Launcher, option.Name)
		}
	}
	for _, setting := range p.launch.Settings() {
		name, _, hasValue := strings.Cut(setting, "=")
		switch {
		case !MayHaveDummy(name):
			return plan{}, unsupported("it cannot honour the variable %s, which changes what code runs", card.Quote(name))
		case hasValue:
			p.settings = append(p.settings, setting)
		default:
			p.addDummy(name)
		}
	}
	for _, name := range request.Variables {
		p.addDummy(name)
	}
	return p, nil
}

// addDummy reports whether the variable had no value yet, and may have a dummy.
func (p *plan) addDummy(name string) bool {
	isSet := slices.ContainsFunc(p.settings, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
	if isSet || slices.Contains(p.dummies, name) || !MayHaveDummy(name) {
		return false
	}
	p.dummies = append(p.dummies, name)
	return true
}

// values returns those of one of the launcher's options, in the command's order.
func (p *plan) values(option string) (values []string) {
	for _, o := range p.launch.Options {
		if o.Name == option {
			values = append(values, o.Value)
		}
	}
	return values
}

// version is the release's, or what the launcher takes for none.
func (p *plan) version() string { return cmp.Or(p.launch.Package.Version, "latest") }

// folders returns the arguments that look like the absolute path of a folder. Many servers
// exit if theirs is missing, so a jail puts an empty one there.
func (p *plan) folders() (folders []string) {
	for _, arg := range p.launch.Args {
		if _, value, isOption := strings.Cut(arg, "="); isOption && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if path.IsAbs(arg) && !strings.ContainsAny(arg, "{:,") && path.Ext(arg) == "" {
			folders = append(folders, path.Clean(arg))
		}
	}
	return folders
}
