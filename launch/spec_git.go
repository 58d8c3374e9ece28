package launch

import (
	"path"
	"regexp"
	"strings"

	"github.com/package-url/packageurl-go"
)

const (
	gitSegment = `\w[\w.-]*`
	gitRef     = `\w[\w./+-]*`
)

var (
	// gitURL captures a scheme, a host and a path. Who signs in is no part of a source.
	gitURL = regexp.MustCompile(`^(?:git\+(https?|ssh)|(git))://(?:[^\s/\\@#?]+@)?([\w.-]+(?::\d+)?)/((?:` + gitSegment + `/)*` + gitSegment + `)/?$`)
	// npmHosted captures the host, if it is named, and the repository in npm's short forms.
	npmHosted = regexp.MustCompile(`^(?:(github|gitlab|bitbucket):|(?:git@|git\+ssh://git@)(github)\.com:|https://(github)\.com/)?(` + gitSegment + `/` + gitSegment + `)$`)
	npmRef    = regexp.MustCompile(`^(?:` + gitRef + `)?$`)
	// pythonGit captures a repository, a ref, and a folder with the text that names it.
	pythonGit = regexp.MustCompile(`^(git\+\w+://[^/]+/[^@#]+)(?:@(` + gitRef + `))?(#subdirectory=((?:` + gitSegment + `/)*` + gitSegment + `))?$`)

	gitHosts = map[string]string{"": "github.com", "github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org"}
)

func readNPMGit(text string) (spec, bool) {
	name, ref, _ := strings.Cut(text, "#")
	url := name
	if groups := npmHosted.FindStringSubmatch(name); groups != nil && !isTarball(name) {
		url = "git+https://" + gitHosts[groups[1]+groups[2]+groups[3]] + "/" + groups[4]
	}
	pkg, ok := gitPackage(url, ref, "")
	return spec{pkg: pkg, name: name, mark: "#"}, ok && npmRef.MatchString(ref)
}

func readPythonGit(text string) (spec, bool) {
	groups := pythonGit.FindStringSubmatch(text)
	if groups == nil {
		return spec{}, false
	}
	pkg, ok := gitPackage(groups[1], groups[2], groups[4])
	return spec{pkg: pkg, name: groups[1], mark: "@", suffix: groups[3]}, ok
}

// maxGitBytes leaves room for escapes within [maxPackageBytes].
const maxGitBytes = 512

// gitPackage names a repository. One on GitHub has the same name over HTTPS and
// SSH, and another where anyone on the way could replace its content.
func gitPackage(url, ref, folder string) (Package, bool) {
	groups := gitURL.FindStringSubmatch(url)
	if groups == nil || len(url)+len(ref)+len(folder) > maxGitBytes {
		return Package{}, false
	}
	scheme, host, repository := groups[1]+groups[2], strings.ToLower(groups[3]), strings.TrimSuffix(groups[4], ".git")
	purl := packageurl.PackageURL{Type: packageurl.TypeGeneric, Name: path.Base(repository), Version: ref, Subpath: folder}
	if host == "github.com" && (scheme == "https" || scheme == "ssh") && strings.Count(repository, "/") == 1 {
		purl.Type = packageurl.TypeGithub
		purl.Namespace, purl.Name, _ = strings.Cut(strings.ToLower(repository), "/")
	} else {
		purl.Qualifiers = packageurl.Qualifiers{{Key: "vcs_url", Value: "git+" + scheme + "://" + host + "/" + repository}}
	}
	return packageOf(purl), true
}

func (p Package) isGit() bool {
	switch p.kind() {
	case packageurl.TypeGithub, packageurl.TypeBitbucket, "gitlab":
		return true
	case packageurl.TypeGeneric:
		return strings.Contains(p.ID, "vcs_url=")
	}
	return false
}
