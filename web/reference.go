package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

func reference(r *request) error { return r.show(referencePage(r, r.OpenAPI)) }

// operationsOf returns the API's operations in the order of their paths.
func operationsOf(api *huma.OpenAPI) (all []*huma.Operation) {
	for _, path := range slices.Sorted(maps.Keys(api.Paths)) {
		item := api.Paths[path]
		all = append(all, slices.DeleteFunc([]*huma.Operation{item.Get, item.Post, item.Put, item.Delete}, func(op *huma.Operation) bool { return op == nil })...)
	}
	return all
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
