package launch

import (
	"regexp"
	"strings"

	"github.com/distribution/reference"
	"github.com/package-url/packageurl-go"
)

var (
	// npmTarball captures a name and a version from a registry's URL, or from a file that npm pack made.
	npmTarball = regexp.MustCompile(`(?i)(?:(@[\w.-]+)(?:/|%2f)[\w.-]+/-/(?:@[\w.-]+/)?|^|[/\\:@])(\w[\w.-]*?)-(\d+\.\d+\.\d+[\w.+-]*?)\.(?:tgz|tar\.gz|tar)(?:[?#]|$)`)
	// npmAlias is all before the real package in name@npm:other, and in Deno's npm:name.
	npmAlias = regexp.MustCompile(`(?i)^.*npm:/?`)
	// pythonArchive captures a name and a version from a wheel or a source archive.
	pythonArchive = regexp.MustCompile(`(?i)(?:^|[/\\@ ])([a-z0-9][\w.-]*?)-(\d[\w.!+]*?)(?:-[\w.-]+\.whl|\.tar\.gz|\.zip)(?:[?#]|$)`)
	// githubRepository captures an owner and a repository from any address on GitHub.
	githubRepository = regexp.MustCompile(`(?i)(?:github\.com[/:]|github:)(\w[\w.-]*)/(\w[\w.-]*?)(?:\.git)?(?:[/@#?]|$)`)
	// installedIn captures the package that a path leads into.
	installedIn = regexp.MustCompile(`node_modules/(?:\.bin/)?((?:@[\w.-]+/)?\w[\w.-]*)|(?:pipx/venvs|uv/tools)/(\w[\w.-]*)`)
)

// guessNPM also looks into aliases, archives and specs whose version is not read.
func guessNPM(text string) []Package {
	if s, ok := readNPMSpec(text); ok && !s.pkg.isGit() {
		return []Package{s.pkg}
	}
	if len(text) > maxPackageBytes {
		name, _ := cutNPMVersion(text)
		return fromSpec(packageurl.TypeNPM, name)
	}
	packages := guessGit(text, readNPMGit)
	if groups := npmTarball.FindStringSubmatch(text); groups != nil {
		return append(packages, fromSpec(packageurl.TypeNPM, strings.TrimPrefix(groups[1]+"/", "/")+groups[2]+"@"+groups[3])...)
	}
	text = npmAlias.ReplaceAllString(text, "")
	name, version := cutNPMVersion(text)
	version, _, _ = strings.Cut(version, "/") // Deno names a program after it
	if whole := fromSpec(packageurl.TypeNPM, name+"@"+version); whole != nil && npmRange.all(version) {
		return append(packages, whole...)
	}
	if s, ok := readNPMGit(text[min(len(name)+1, len(text)):]); ok {
		packages = append(packages, s.pkg)
	}
	return append(packages, fromSpec(packageurl.TypeNPM, name)...)
}

func guessPython(text string) []Package {
	if s, ok := readPythonSpec(text); ok && !s.pkg.isGit() {
		return []Package{s.pkg}
	}
	text = strings.TrimSpace(text)
	packages := guessGit(text[max(strings.Index(text, "git+"), 0):], readPythonGit)
	if groups := pythonArchive.FindStringSubmatch(text); groups != nil {
		return append(packages, fromSpec(packageurl.TypePyPi, groups[1]+"=="+groups[2])...)
	}
	name, _, rest := cutRequirement(text)
	if startsWithAny(rest, `+:/\`) {
		return packages // it is the start of a URL or a path
	}
	return append(packages, fromSpec(packageurl.TypePyPi, name)...)
}

// guessGit names a repository on GitHub however it is reached.
func guessGit(text string, read func(string) (spec, bool)) []Package {
	var packages []Package
	s, ok := read(text)
	if !ok {
		repository, _, _ := strings.Cut(text, "#")
		s, ok = read(repository)
	}
	if ok {
		packages = append(packages, s.pkg)
	}
	if groups := githubRepository.FindStringSubmatch(text); groups != nil && s.pkg.kind() != packageurl.TypeGithub {
		if pkg, ok := gitPackage("git+https://github.com/"+groups[1]+"/"+groups[2], "", ""); ok {
			packages = append(packages, pkg)
		}
	}
	return packages
}

// guessImage gives both the digest and the tag, since either may be revoked.
func guessImage(text string) []Package {
	text = strings.TrimPrefix(text, "docker://")
	s, ok := readImageSpec(text)
	if !ok {
		name, _, _ := strings.Cut(strings.ToLower(text), "@")
		if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
			name = name[:colon]
		}
		return fromSpec(packageurl.TypeDocker, name)
	}
	packages := []Package{s.pkg}
	if isDigest(s.pkg.Version) {
		if image, err := reference.ParseNormalizedNamed(text); err == nil && isSemver(imageTag(image)) {
			packages = append(packages, Package{s.pkg.ID, imageTag(image)})
		}
	}
	return packages
}

func guessSmithery(text string) []Package {
	if s, ok := readSmitherySpec(text); ok {
		return []Package{s.pkg}
	}
	return nil
}

// guessGoModule takes only a path with a version, since any other is on the disk.
func guessGoModule(text string) []Package {
	if !strings.Contains(text, "@") {
		return nil
	}
	return fromSpec(packageurl.TypeGolang, text)
}

func guessNuGet(text string) []Package { return fromSpec(packageurl.TypeNuget, text) }

// fromSpec is [PackageFromSpec] as a list, in the spelling that revocations are read into.
func fromSpec(kind, text string) []Package {
	pkg, ok := PackageFromSpec(kind, text)
	if !ok {
		return nil
	}
	pkg, err := ParsePackage(pkg.String())
	if err != nil {
		return nil
	}
	return []Package{pkg}
}

// installedPackages are those whose installed files a word names.
func installedPackages(word string) []Package {
	if !strings.Contains(word, "node_modules") && !strings.Contains(word, "pipx") && !strings.Contains(word, "uv") {
		return nil
	}
	var packages []Package
	for _, groups := range installedIn.FindAllStringSubmatch(strings.ReplaceAll(word, `\`, "/"), -1) {
		packages = append(packages, fromSpec(packageurl.TypeNPM, strings.TrimSuffix(groups[1], ".cmd"))...)
		packages = append(packages, fromSpec(packageurl.TypePyPi, groups[2])...)
	}
	return packages
}
