package card

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/rawjson"
)

// An MCP App is a page that a host shows in a sandbox. Its _meta says what the sandbox
// lets it reach, in the extension's own members or in the older ones that start with
// "openai/". Each domain and permission is a fact, so giving one up needs no review.

// AppURIs returns the URIs of the apps that a tool names.
func AppURIs(tool []byte) (uris []string) {
	root, _ := parseAnswer(tool) // a tool that cannot be read is held back as a whole
	for _, meta := range root.all("meta") {
		named := meta.all("ui/resourceuri", "openai/outputtemplate")
		for _, ui := range meta.all("ui") {
			named = append(named, ui.all("resourceuri")...)
		}
		for _, uri := range named {
			if uri.str() != "" {
				uris = append(uris, uri.text)
			}
		}
	}
	return sortedSet(uris)
}

// App cuts an entry of resources/list, or an item of resources/read, down to its URI and
// _meta. It returns nil for a resource that asks for no access, and one that cannot be
// read as it is.
func App(resource []byte) jsontext.Value {
	root, problem := parseAnswer(withoutPage(resource))
	switch {
	case problem != nil:
		return resource
	case len(appAccess(root)) == 0:
		return nil
	}
	return objectValue(root.all("uri", "meta")...).canonical()
}

// withoutPage drops an app's HTML, which may be larger than any entry and grants nothing.
func withoutPage(resource []byte) []byte {
	members, err := rawjson.ReadObject(resource)
	if err != nil {
		return resource
	}
	return slices.DeleteFunc(members, func(m rawjson.Member) bool { return m.Name == "text" || m.Name == "blob" }).JSON()
}

// AppAccess returns a fact for each domain and permission that a resource asks for, as a
// host saw it. The error is always a *[Problem].
func AppAccess(resource []byte) (Facts, error) {
	root, problem := parseAnswer(withoutPage(resource))
	if problem != nil {
		return nil, problem
	}
	var facts Facts
	for _, key := range appAccess(root) {
		facts = append(facts, NameFact(KindAppAccess, key))
	}
	return facts, nil
}

func (d *draft) readApp(resource value) {
	for _, key := range appAccess(resource) {
		d.addName(KindAppAccess, key)
	}
}

// maxAppKeyBytes keeps a long URI from being stored once for each of many domains.
const maxAppKeyBytes = 256

// appAccess returns sorted keys of the form "URI KIND TARGET". Only the last has spaces.
func appAccess(resource value) (keys []string) {
	word := func(text string) string {
		if len(text) > maxAppKeyBytes {
			return fingerprintOf(stringValue("", text)).String()
		}
		return strings.ReplaceAll(text, " ", "%20")
	}
	uri := word(resource.exact("uri").str())
	add := func(kind string, targets value) {
		kind = word(kind)
		for _, target := range targets.items() {
			keys = append(keys, uri+" "+kind+" "+cmp.Or(target.str(), string(target.canonical())))
		}
	}
	for _, meta := range resource.all("meta") {
		policies, domains := meta.all("openai/widgetcsp"), meta.all("openai/widgetdomain")
		for _, ui := range meta.all("ui") {
			policies, domains = append(policies, ui.all("csp")...), append(domains, ui.all("domain")...)
			for _, permissions := range ui.all("permissions") {
				for _, permission := range slices.DeleteFunc(slices.Clone(permissions.children), value.isFalse) {
					add("permission", stringValue("", cmp.Or(permission.key, permission.text)))
				}
			}
		}
		for _, policy := range policies {
			for _, directive := range policy.members() {
				add(strings.TrimSuffix(normalise(directive.key), "domains"), directive)
			}
		}
		for _, domain := range domains {
			add("origin", domain)
		}
	}
	return sortedSet(keys)
}

func describeAppAccess(key string) string {
	uri, rest, _ := strings.Cut(key, " ")
	kind, target, _ := strings.Cut(rest, " ")
	if kind != "permission" && kind != "origin" {
		kind = Printable(kind) + " domain"
	}
	return kind + " " + Quote(target) + " for the app " + Quote(uri)
}
