package card

import (
	"cmp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/launch"
)

// readLaunch reads the command and args of an object, if it has them.
func (d *draft) readLaunch(v value) {
	for _, command := range v.all("command") {
		var words []string
		for _, word := range slices.Concat(command.items(), v.get("args", "arguments").items()) {
			if word.get("type").str() == "named" {
				words = append(words, word.get("name").text)
			}
			if !word.isObject() || word.get("value").exists() {
				words = append(words, cmp.Or(word.text, word.get("value").text))
			}
		}
		if len(words) > 0 && words[0] != "" {
			d.addCommand(words[0], words[1:])
		}
	}
}

// addCommand takes a program and its arguments, or a whole command line.
func (d *draft) addCommand(program string, args []string) {
	command := launch.Command(append([]string{program}, args...))
	if line, err := launch.ParseCommand(program); err == nil && len(args) == 0 && !strings.Contains(program, `\`) {
		command = line
	}
	if url, ok := bridgedURL(command); ok {
		d.addEndpoint(url, TransportHTTP, value{})
		return
	}
	line := command.String()
	if len(line) > launch.MaxCommandBytes {
		d.reader.overflow = problemf(ProblemTooLarge, "a launch command is longer than %d bytes", launch.MaxCommandBytes)
		return
	}
	d.launchable = true
	d.addName(KindCommand, line)
}

// packageTypes maps the names that cards and launchers use to package URL types.
var packageTypes = map[string]string{
	"npm": "npm", "npx": "npm", "node": "npm",
	"pypi": "pypi", "pip": "pypi", "pipx": "pypi", "uvx": "pypi", "python": "pypi",
	"oci": "docker", "docker": "docker",
	"nuget": "nuget", "cargo": "cargo", "crates": "cargo", "gem": "gem", "go": "golang", "mcpb": "mcpb",
}

// readPackages reads package objects and install sections.
func (d *draft) readPackages(section value) {
	for _, list := range section.all("packages", "package") {
		for _, item := range list.items() {
			d.readPackage(item)
		}
		d.readByRegistry(list)
	}
	for _, install := range section.all("install", "installation") {
		if install.get("package").isString() {
			d.readPackage(install)
		} else {
			d.readLaunch(install)
		}
		d.readByRegistry(install)
	}
}

// readByRegistry reads a map such as {"npm": "name"}. One such as
// {"pip": "pip install name"} is prose.
func (d *draft) readByRegistry(v value) {
	for _, member := range v.members() {
		// These two keys hold the version of a runtime as often as a package.
		if kind := packageTypes[normalise(member.key)]; kind != "" && !member.is("node", "python") {
			if pkg, ok := launch.PackageFromSpec(kind, member.str()); ok {
				d.addPackage(pkg, objectValue())
			}
		}
	}
}

func (d *draft) readPackage(v value) {
	name := cmp.Or(v.str(), v.get("identifier", "package", "name").str())
	kind := packageTypes[normalise(v.get("registrytype", "registryname", "registry", "type").str())]
	if kind == "" && strings.HasPrefix(name, "@") {
		kind = packageurl.TypeNPM
	}
	pkg, err := launch.ParsePackage(name)
	if err != nil {
		if name == "" || kind == "" && !v.isObject() {
			return // a bare name does not say whose package it is
		}
		var ok bool
		pkg, ok = launch.PackageFromSpec(kind, name)
		if !ok || kind == "" {
			pkg = launch.GenericPackage(label(name, maxLabelBytes))
		}
	}
	pkg.Version = cmp.Or(pkg.Version, label(v.get("version").text, maxLabelBytes))
	d.addPackage(pkg, objectValue(v.without(inputKeys...).children...))
	d.readLaunch(v)
	d.readInputs(v)
}

func (d *draft) addPackage(pkg launch.Package, v value) {
	// Decisions parse the key again, so only one that survives that may stand.
	if parsed, err := launch.ParsePackage(pkg.String()); err == nil {
		d.launchable = true
		d.add(KindPackage, parsed.String(), v)
	}
}
