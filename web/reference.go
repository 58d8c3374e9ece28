package web

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/trust"
)

func reference(r *request) error { return r.show(referencePage(r, r.OpenAPI)) }

// operationGroup is the operations under one of the API's tags.
type operationGroup struct {
	*huma.Tag
	operations []*huma.Operation
}

// groupsOf returns the API's groups in its own order, and their operations in that of their paths.
func groupsOf(api *huma.OpenAPI) (groups []operationGroup) {
	for _, tag := range api.Tags {
		group := operationGroup{Tag: tag}
		for _, path := range sortedKeys(api.Paths) {
			item := api.Paths[path]
			for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Delete} {
				if op != nil && slices.Contains(op.Tags, tag.Name) {
					group.operations = append(group.operations, op)
				}
			}
		}
		groups = append(groups, group)
	}
	return groups
}

func anchorOf(tag *huma.Tag) string {
	return "group-" + strings.ToLower(strings.ReplaceAll(tag.Name, " ", "-"))
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// exampleRequest returns a command for an operation. It has what is required, with capitals where a value must go.
func (r *request) exampleRequest(op *huma.Operation) string {
	path := strings.ReplaceAll(op.Path, "{org}", cmp.Or(r.homeOrg, trust.DefaultOrg))
	path = pathParameter.ReplaceAllStringFunc(path, func(name string) string { return strings.ToUpper(strings.Trim(name, "{}")) })
	for _, parameter := range op.Parameters {
		if parameter.In == "query" && (parameter.Required || parameter.Example != nil) {
			path = withQuery(path, parameter.Name, fmt.Sprint(cmp.Or(parameter.Example, any(strings.ToUpper(parameter.Name)))))
		}
	}
	lines := []string{"curl -X " + op.Method + " '" + r.registryURL() + path + "'"}
	if needsToken(op) {
		lines = append(lines, `-H "Authorization: Bearer $CARDED_TOKEN"`)
	}
	if op.RequestBody != nil {
		if body := op.RequestBody.Content[echo.MIMEApplicationJSON]; body != nil && body.Schema != nil && body.Schema.Format != "binary" {
			lines = append(lines, "-H 'Content-Type: application/json'", "-d '"+exampleOf(r.OpenAPI.Components.Schemas, "value", body.Schema)+"'")
		} else {
			lines = append(lines, "--data-binary @FILE")
		}
	}
	return strings.Join(lines, " \\\n  ")
}

// exampleOf returns JSON of a schema's shape, with the members that are required or have an example.
func exampleOf(schemas huma.Registry, name string, schema *huma.Schema) string {
	if schema.Ref != "" {
		schema = schemas.SchemaFromRef(schema.Ref)
	}
	switch {
	case len(schema.Examples)+len(schema.Enum) > 0:
		example, _ := json.Marshal(slices.Concat(schema.Examples, schema.Enum)[0]) // the description itself is JSON
		return string(example)
	case schema.Items != nil:
		return "[" + exampleOf(schemas, name, schema.Items) + "]"
	case schema.Type == huma.TypeString:
		return strconv.Quote(strings.ToUpper(name))
	case schema.Type == huma.TypeBoolean:
		return "false"
	case schema.Type == huma.TypeInteger, schema.Type == huma.TypeNumber:
		return "1"
	}
	var members []string
	for _, member := range sortedKeys(schema.Properties) {
		if property := schema.Properties[member]; slices.Contains(schema.Required, member) || len(property.Examples) > 0 {
			members = append(members, strconv.Quote(member)+": "+exampleOf(schemas, member, property))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func needsToken(op *huma.Operation) bool {
	return !slices.ContainsFunc(op.Security, func(requirement map[string][]string) bool { return len(requirement) == 0 })
}

// bodyOf returns the schema of a request or response, or nil.
func bodyOf(content map[string]*huma.MediaType) *huma.Schema {
	for _, mediaType := range slices.Sorted(maps.Keys(content)) {
		if schema := content[mediaType].Schema; schema != nil {
			return schema
		}
	}
	return nil
}

// typeOf words a schema, and returns the named schema in it, if any.
func typeOf(schema *huma.Schema) (words, named string) {
	if values, isMap := schema.AdditionalProperties.(*huma.Schema); isMap {
		words, named = typeOf(values)
		return "map of " + words, named
	}
	switch {
	case schema.Ref != "":
		return "", schema.Ref[strings.LastIndexByte(schema.Ref, '/')+1:]
	case schema.Items != nil:
		words, named = typeOf(schema.Items)
		return "list of " + words, named
	case len(schema.Enum) > 0:
		return strings.Trim(strings.ReplaceAll(fmt.Sprint(schema.Enum), " ", " | "), "[]"), ""
	case schema.Format == "date-time":
		return "time", ""
	}
	return cmp.Or(schema.Type, "JSON"), ""
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
