package trust

import (
	"path"
	"strings"

	"github.com/carded-mcp/carded/internal/lazy"
	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/launch"
)

// Wanted says what a question was about in words that may be stored. It leaves
// out whatever could be a credential: a URL's user and query, the parts of its host
// and path that look like one, and all of a command but its program or package.
func (q Question) Wanted() Locator {
	switch {
	case q.isRemote():
		shown := q.address
		shown.Host, shown.Path = secret.HideInAddress(shown.Host, shown.Path)
		return Locator{Endpoint: shown.Site() + shown.Path}
	case len(q.packages) > 0 && (q.launch == nil || q.Shape() != ""):
		pkg := q.packages[0]
		if q.launch != nil {
			pkg = q.launch.Package
		}
		pkg.ID = pkg.Name() // qualifiers can hold a registry's URL
		return Locator{Package: pkg.String()}
	case q.launch != nil && isPlainProgram(programOf(q.launch.Command)):
		return Locator{Command: programOf(q.launch.Command)}
	}
	return Locator{}
}

// HasHiddenPart reports whether a locator from [Question.Wanted] is not the whole of an address.
func (l Locator) HasHiddenPart() bool { return secret.HasHiddenPart(l.Endpoint) }

// Askable returns a locator from [Question.Wanted] in a form that is a valid question,
// and is wanted as the same locator.
func (l Locator) Askable() Locator {
	l.Endpoint = secret.AsValidURL(l.Endpoint)
	return l
}

// Concealed returns a wanted locator as [Question.Wanted] gives it today, whichever release
// or person wrote it. A URL that cannot be read is left out whole.
func (l Locator) Concealed() Locator {
	if l.Endpoint == "" {
		return l
	}
	question, _ := l.Askable().Question() // the zero question wants nothing
	return question.Wanted()
}

// Shape returns a command that runs a package with a placeholder for each of its
// values, which may be stored. For any other question it is empty.
func (q Question) Shape() string {
	if q.launch == nil || q.launch.Kind != launch.KindPackage {
		return ""
	}
	return q.launch.Shape().String()
}

var plainProgram = lazy.Regexp(`^[\w.+-]{1,64}$`)

func isPlainProgram(name string) bool {
	return plainProgram().MatchString(name) && !secret.CouldBeKey(name)
}

func programOf(argv []string) string { return path.Base(strings.ReplaceAll(argv[0], `\`, "/")) }
