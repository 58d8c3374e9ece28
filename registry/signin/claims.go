package signin

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/registry/failure"
)

// person is someone whom the provider vouches for.
type person struct {
	subject string
	// name is a verified email address, or else the subject.
	name   string
	groups []string
}

// claims is the payload of an ID token, or an object inside it. A claim of an
// unexpected type counts as absent.
type claims map[string]jsontext.Value

func (c claims) person(groupsClaim string) (person, error) {
	p := person{subject: c.text("sub"), name: c.text("email"), groups: c.list(groupsClaim)}
	if !fitsAsName(p.subject) {
		return person{}, failure.New(failure.Unauthenticated, "the identity provider's ID token has no usable subject")
	}
	// Many providers let anyone type any address into a profile.
	if !c.isTrue("email_verified") || !fitsAsName(p.name) {
		p.name = p.subject
	}
	return p, nil
}

// maxSubjectLength is the limit that OpenID Connect sets.
const maxSubjectLength = 255

func fitsAsName(text string) bool {
	return len(text) <= maxSubjectLength && failure.CheckText("", text, true) == nil
}

func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text) // it stays empty
	return text
}

// isTrue also accepts the string that some providers send for a boolean.
func (c claims) isTrue(name string) bool { return c[name].Kind() == 't' || c.text(name) == "true" }

// list reads a list of strings, or one string. Dots in the path lead into
// objects, unless a claim has that very name: some are named by a URL.
func (c claims) list(path string) []string {
	if value, found := c[path]; found {
		var list []string
		if value.Kind() == '"' {
			list = []string{c.text(path)}
		} else if json.Unmarshal(value, &list) != nil {
			return nil
		}
		return list
	}
	var inner claims
	outer, rest, nested := strings.Cut(path, ".")
	if !nested || json.Unmarshal(c[outer], &inner) != nil {
		return nil
	}
	return inner.list(rest)
}
