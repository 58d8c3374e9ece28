package launch

import (
	"slices"
	"strings"
)

var (
	pythonExtras  = charsetOf(alphanumerics + "_.-, ")
	pythonRelease = charsetOf(alphanumerics + "_.!+-")
	pythonRange   = charsetOf(alphanumerics + "_.!+-<>=~*,")

	pythonFiles = setOf("py pyw whl zip tar tgz gz bz2 xz zst")
	// pythons are the names by which uvx starts an interpreter, and no package.
	pythons = setOf("python pythonw cpython pypy graalpy pyodide")
)

// readPythonSpec reads a package of the index or a git repository. It refuses
// archives, folders, scripts and environment markers.
func readPythonSpec(text string) (spec, bool) {
	if strings.HasPrefix(text, "git+") {
		return readPythonGit(text)
	}
	name, extras, rest := cutRequirement(text)
	version, ok := pythonVersion(rest)
	if !ok || name == "" || len(text) > maxPackageBytes || isPythonFile(text) {
		return spec{}, false
	}
	s := spec{pkg: Package{"pkg:pypi/" + pythonName(name), version}, name: strings.TrimRight(text[:len(text)-len(rest)], " "), mark: "=="}
	if extras != "" {
		names := strings.Fields(strings.ToLower(strings.ReplaceAll(extras, ",", " ")))
		slices.Sort(names)
		s.extras = strings.Join(slices.Compact(names), ",")
	}
	return s, true
}

// cutRequirement splits name[extras]rest, as PEP 508 lays it out. The name is empty
// if the text does not start with that of a package.
func cutRequirement(text string) (name, extras, rest string) {
	name = text[:nameChars.span(text)]
	if name == "" || strings.Trim(name, "_.-") != name || isPythonFile(name) || pythons[strings.TrimRight(lowerASCII(name), "0123456789.t")] {
		return "", "", text
	}
	rest = strings.TrimLeft(text[len(name):], " ")
	if list, opened := strings.CutPrefix(rest, "["); opened {
		if list, after, closed := strings.Cut(list, "]"); closed && pythonExtras.all(list) {
			return name, list, strings.TrimLeft(after, " ")
		}
	}
	return name, "", rest
}

func isPythonFile(text string) bool { return pythonFiles[extension(text)] }

// pythonVersion reads what follows a name: nothing, one version, @latest or a range.
func pythonVersion(text string) (string, bool) {
	release, exact := strings.CutPrefix(text, "==")
	if !exact {
		release, exact = strings.CutPrefix(text, "@")
	}
	release = strings.TrimLeft(release, " ")
	if exact && release != "" && !startsWithAny(release, ".!+-") && pythonRelease.all(release) {
		return release, true
	}
	versions := strings.ReplaceAll(text, " ", "")
	return versions, text == "" || startsWithAny(text, "<>=!~") && pythonRange.all(versions)
}

// pythonName is the one spelling that PEP 503 gives a name.
func pythonName(name string) string {
	name = strings.ToLower(name)
	if !strings.ContainsAny(name, "_.") && !strings.Contains(name, "--") {
		return name
	}
	return pythonSeparators.ReplaceAllString(name, "-")
}
