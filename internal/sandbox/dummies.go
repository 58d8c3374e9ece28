package sandbox

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/internal/lazy"
	"github.com/carded-mcp/carded/launch"
)

const (
	dummyWord = "carded-probe-dummy"
	// dummyHost is under a domain that is reserved never to resolve.
	dummyHost = "carded-probe.invalid"
	// maxDummies bounds those that a server can have added by naming them.
	maxDummies = 64
)

var (
	variableName = lazy.Regexp(`^[A-Za-z_]\w{0,127}$`)
	capitalWord  = regexp.MustCompile(`\b[A-Z][A-Z0-9_]*[A-Z0-9]\b`)
	// runtimeWord is an error code or a setting of a runtime, and not the server's own.
	runtimeWord = regexp.MustCompile(`^(ERR_|NODE_|PYTHON|MODULE_NOT_FOUND$)`)
	nameParts   = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// MayHaveDummy reports whether a probe would set a variable. It sets none that changes
// what code runs, and none of carded's own.
func MayHaveDummy(name string) bool {
	return variableName().MatchString(name) && !launch.ChangesCode(name) && !strings.HasPrefix(strings.ToUpper(name), "CARDED_")
}

// variablesIn returns what looks like a variable's name in a server's error output.
func variablesIn(output string) []string {
	return slices.DeleteFunc(capitalWord.FindAllString(output, -1), func(word string) bool {
		return runtimeWord.MatchString(word) || !strings.Contains(word, "_") && !launch.NamesCredential(word)
	})
}

// dummyFor returns a harmless value of the form that a name suggests, and otherwise the fallback.
func dummyFor(name, emptyFolder, fallback string) string {
	parts := nameParts.FindAllString(name, -1)
	if len(parts) == 0 {
		return fallback
	}
	switch strings.ToLower(parts[len(parts)-1]) {
	case "url", "uri", "endpoint", "dsn":
		return "https://" + dummyHost
	case "host", "hostname", "domain":
		return dummyHost
	case "port", "timeout", "limit":
		return "8080"
	case "email":
		return "dummy@" + dummyHost
	case "headers", "json":
		return "{}"
	case "file":
		return path.Join(emptyFolder, "dummy")
	case "dir", "dirs", "directory", "folder", "path", "paths", "root":
		return emptyFolder
	}
	if launch.NamesCredential(name) {
		return dummyWord
	}
	return fallback
}

// fillWord gives each placeholder in a word its dummy. One that is a whole word, and whose
// name says nothing, is most often a folder.
func fillWord(word, emptyFolder string) string {
	return launch.FillPlaceholders(word, func(name string) string {
		if word == "{"+name+"}" || word == "{"+name+"...}" {
			return dummyFor(name, emptyFolder, emptyFolder)
		}
		return dummyFor(name, emptyFolder, dummyWord)
	})
}

// process returns what to start, with a dummy in each place that needs one.
func (p *plan) process(release installed, emptyFolder string) process {
	started := process{argv: slices.Clone(release.command), environ: slices.Clone(release.environ), folders: p.folders()}
	for _, arg := range p.launch.Args {
		started.argv = append(started.argv, fillWord(arg, emptyFolder))
	}
	for _, setting := range p.settings {
		started.environ = append(started.environ, fillWord(setting, emptyFolder))
	}
	for _, name := range p.dummies {
		started.environ = append(started.environ, name+"="+dummyFor(name, emptyFolder, dummyWord))
	}
	return started
}
