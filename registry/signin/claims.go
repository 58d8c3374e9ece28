package signin

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/failure"
)

// person is someone whom the provider vouches for.
type person struct {
	// subject, with the issuer, is who they are. The name is only for people to read.
	subject, name string
	// email is set if the provider has verified it.
	email, domain    string
	groups, appRoles []string
	// groupsWithheld means that the provider says that there are groups, and too many to send.
	groupsWithheld bool
}

// claims is the payload of an ID token, or an object inside it. A claim of an
// unexpected type counts as absent.
type claims map[string]jsontext.Value

func (c claims) person(config OIDC) (person, error) {
	p := person{subject: c.text("sub"), domain: c.text("hd"), groups: c.list(config.GroupsClaim), appRoles: c.list(config.RolesClaim)}
	if !fitsAsName(p.subject) {
		return person{}, failure.New(failure.Unauthenticated, "the identity provider's ID token has no usable subject")
	}
	// Many providers let anyone type any address into a profile. The second claim is Entra's.
	if (c.isTrue("email_verified") || c.isTrue("xms_edov")) && fitsAsName(c.text("email")) {
		p.email = c.text("email")
	}
	p.name = cmp.Or(p.email, c.ownName())
	var elsewhere claims
	_ = json.Unmarshal(c["_claim_names"], &elsewhere) // it stays empty
	p.groupsWithheld = p.groups == nil && (elsewhere[config.GroupsClaim] != nil || c.isTrue("hasgroups"))
	return p, nil
}

// maxNamePart keeps a name of two parts short enough for a row.
const maxNamePart = 60

// ownName is what someone without a verified address is called. They may have chosen the words, so
// it ends in a mark made from the subject, by which it cannot pass for another's name.
func (c claims) ownName() string {
	login := c.text("preferred_username")
	if c["email_verified"] == nil {
		login = cmp.Or(login, c.text("email"))
	}
	var parts []string
	for _, part := range slices.Compact([]string{c.text("name"), login}) {
		if fitsAsName(part) {
			parts = append(parts, fmt.Sprintf("%.*s", maxNamePart, card.Printable(strings.TrimSpace(part))))
		}
	}
	if parts == nil {
		return c.text("sub")
	}
	mark := sha256.Sum256([]byte(c.text("sub")))
	return fmt.Sprintf("%s (#%x)", strings.Join(parts, ", "), mark[:4])
}

// completedBy adds what only UserInfo has. An address and its verification come from one source.
func (c claims) completedBy(info claims) claims {
	all := claims{}
	maps.Copy(all, info)
	maps.Copy(all, c)
	if c.text("email") != info.text("email") {
		source := c
		if c["email"] == nil {
			source = info
		}
		all["email_verified"], all["xms_edov"] = source["email_verified"], source["xms_edov"]
	}
	return all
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
