package mcpwire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// maxHeaderParams is more headers than common servers accept in a request.
const maxHeaderParams = 100

// CheckHeaderParams says what is wrong with a tool's x-mcp-header annotations, if anything.
// Since 2026-07-28, a client over HTTP must leave such a tool out of its list.
func CheckHeaderParams(tool []byte) error {
	_, err := headerParams(tool)
	return err
}

// headerParam is an argument that a call repeats in a header.
type headerParam struct {
	header string
	path   []string
}

// headerParams returns the annotations that can be sent, and the first fault among all.
func headerParams(tool []byte) ([]headerParam, error) {
	if !bytes.Contains(tool, []byte("x-mcp-header")) && !bytes.Contains(tool, []byte(`\u00`)) {
		return nil, nil
	}
	schema := bytes.NewBuffer(rawjson.Find(tool, "inputSchema"))
	s := schemaScan{Decoder: jsontext.NewDecoder(schema, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	s.schema(true)
	return s.params, s.fault
}

// schemaScan reads a schema in one pass, however deep it is. The schema is known to be
// JSON or absent, so the decoder's errors say nothing new.
type schemaScan struct {
	*jsontext.Decoder
	path   []string
	params []headerParam
	fault  error
}

// each visits the members or elements of the next value, and skips one of another kind.
func (s *schemaScan) each(kind jsontext.Kind, visit func(name string)) {
	if s.PeekKind() != kind {
		_ = s.SkipValue()
		return
	}
	_, _ = s.ReadToken()
	for !slices.Contains([]jsontext.Kind{'}', ']', 0}, s.PeekKind()) {
		var name string
		if kind == '{' {
			token, _ := s.ReadToken()
			name = token.String()
		}
		visit(name)
	}
	_, _ = s.ReadToken()
}

// schema reads one schema, or a list of them. It is direct if only "properties" led to it.
func (s *schemaScan) schema(direct bool) {
	indirect := func(string) { s.schema(false) }
	if s.PeekKind() == '[' {
		s.each('[', indirect)
		return
	}
	var annotated bool
	var header, kind string
	s.each('{', func(keyword string) {
		switch keyword {
		case "x-mcp-header":
			annotated, header = true, s.text()
		case "type":
			kind = s.text()
		case "properties":
			s.each('{', func(name string) {
				s.path = append(s.path, name)
				s.schema(direct)
				s.path = s.path[:len(s.path)-1]
			})
		case "patternProperties", "dependentSchemas", "$defs", "definitions":
			s.each('{', indirect)
		case "items", "prefixItems", "contains", "additionalProperties", "unevaluatedProperties", "unevaluatedItems",
			"propertyNames", "oneOf", "anyOf", "allOf", "not", "if", "then", "else":
			s.schema(false)
		default:
			_ = s.SkipValue()
		}
	})
	if annotated {
		s.fault = cmp.Or(s.fault, s.add(header, kind, direct))
	}
}

func (s *schemaScan) text() string {
	value, _ := s.ReadValue()
	return rawjson.Text(value)
}

func (s *schemaScan) add(header, kind string, direct bool) error {
	switch {
	case !direct || len(s.path) == 0:
		return errors.New("an x-mcp-header is not on a plain property")
	case !httpguts.ValidHeaderFieldName(header):
		return fmt.Errorf("the x-mcp-header %s is no header's name", card.Quote(header))
	case len(s.params) == maxHeaderParams:
		return fmt.Errorf("more than %d properties have an x-mcp-header", maxHeaderParams)
	case slices.ContainsFunc(s.params, func(p headerParam) bool { return strings.EqualFold(p.header, header) }):
		return fmt.Errorf("the x-mcp-header %s is used twice", card.Quote(header))
	}
	s.params = append(s.params, headerParam{header, slices.Clone(s.path)})
	if kind != "string" && kind != "integer" && kind != "boolean" {
		return fmt.Errorf("the x-mcp-header %s is not on a string, an integer or a boolean", card.Quote(header))
	}
	return nil
}
