package guard

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// admitApp refuses a resource that asks for a domain or permission that is not approved for it.
func (q *inquiry) admitApp(resource jsontext.Value, uri string) error {
	members, err := rawjson.ReadObject(resource)
	if err != nil {
		return err
	}
	return q.admitAppContent(members, uri)
}

func (q *inquiry) admitAppContent(resource object, uri string) error {
	if !hasMeta(resource) {
		return nil
	}
	// The app's page is left out, since it may be large and grants nothing.
	app := slices.DeleteFunc(slices.Clone(resource), func(m rawjson.Member) bool { return !isMeta(m) }).With("uri", rawjson.String(uri)).JSON()
	access, err := card.AppAccess(app)
	if err != nil || len(access) == 0 || q.approves(access...) {
		return err
	}
	q.reporter().noteApp(uri, card.App(app), access, q.permit)
	return holdBack("An app asks for domains or permissions that are not approved.")
}

func hasMeta(resource object) bool { return slices.ContainsFunc(resource, isMeta) }

func isMeta(m rawjson.Member) bool { return rawjson.Resembles(m.Name, "meta") }

// filterEmbeddedApps refuses a tool's result that embeds an app which admitApp refuses.
func filterEmbeddedApps(q *inquiry, result []byte) (object, error) {
	if !rawjson.HasString(result, "resource") { // which spares most results a second parse
		q.keptNothing = true
		return nil, nil
	}
	admitResult := func(result jsontext.Value) error { return eachNamed(result, "content", q.admitBlocks) }
	return nil, cmp.Or(admitResult(result), eachNamed(result, "result", admitResult)) // a task has the tool's result inside its own
}

func (q *inquiry) admitBlocks(content jsontext.Value) error {
	if content.Kind() != '[' {
		return nil
	}
	return rawjson.EachElement(content, func(block jsontext.Value) error {
		return eachNamed(block, "resource", func(resource jsontext.Value) error {
			if resource.Kind() != '{' {
				return nil
			}
			members, err := rawjson.ReadObject(resource, "uri")
			if err != nil {
				return err
			}
			return q.admitAppContent(members, members.Text("uri"))
		})
	})
}

// eachNamed visits every member of an object that some parser could take for a name.
// Any other value has no members.
func eachNamed(value jsontext.Value, name string, visit func(jsontext.Value) error) error {
	if value.Kind() != '{' {
		return nil
	}
	return rawjson.EachMember(value, func(m rawjson.Member) error {
		if !rawjson.Resembles(m.Name, name) {
			return nil
		}
		return visit(m.Value)
	})
}
