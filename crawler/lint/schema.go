package lint

import (
	"bytes"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card/author"
)

// shape is what the official Server Card schema asks of one value.
type shape struct {
	kind string // as kindOf names it
	// For strings. A limit counts characters, and zero is none.
	notEmpty bool
	limit    int
	must     *constraint
	// should is what the schema only describes, and validators do not assert.
	should *constraint
	// For objects. Members that it does not name are free.
	required []string
	members  map[string]shape
	// each holds for every item of an array, or every member of an object.
	each *shape
}

// constraint is a test of a string, and the words for what passes it.
type constraint struct {
	holds func(string) bool
	what  string
}

const (
	kindString  = "a string"
	kindBoolean = "true or false"
	kindArray   = "an array"
	kindObject  = "an object"
)

func kindOf(v jsontext.Value) string {
	switch v.Kind() {
	case '"':
		return kindString
	case 't', 'f':
		return kindBoolean
	case '[':
		return kindArray
	case '{':
		return kindObject
	}
	return ""
}

func arrayOf(item shape) shape { return shape{kind: kindArray, each: &item} }

func object(members map[string]shape, required ...string) shape {
	return shape{kind: kindObject, members: members, required: required}
}

func oneOf(choices ...string) shape {
	return shape{kind: kindString, must: &constraint{
		holds: func(text string) bool { return slices.Contains(choices, text) }, what: strings.Join(choices, " or "),
	}}
}

var (
	remoteURL    = regexp.MustCompile(`^(https?://\S+|\{[a-zA-Z_]\w*\}\S*)$`)
	versionRange = regexp.MustCompile(`^[\^~<>=*]|^v?(\d+\.)+[xX*](\.|$)|\|\|`)
)

func isAbsoluteURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.IsAbs()
}

var cardShape = func() shape {
	text, flag := shape{kind: kindString}, shape{kind: kindBoolean}
	blurb := shape{kind: kindString, notEmpty: true, limit: author.MaxBlurb}
	link := shape{kind: kindString, should: &constraint{isAbsoluteURL, "an absolute URL"}}

	input := map[string]shape{
		"choices": arrayOf(text), "default": text, "description": text, "placeholder": text, "value": text,
		"format": oneOf("boolean", "filepath", "number", "string"), "isRequired": flag, "isSecret": flag,
	}
	variables := shape{kind: kindObject, each: new(object(input))}
	header := maps.Clone(input)
	header["name"], header["variables"] = text, variables

	return object(map[string]shape{
		"$schema": oneOf(author.CardSchema),
		"name": {kind: kindString, limit: author.MaxName, must: &constraint{
			author.ValidName, "a reverse-DNS name with one slash, like com.example/server",
		}},
		"version": {kind: kindString, limit: author.MaxVersion, should: &constraint{
			func(version string) bool { return !versionRange.MatchString(version) }, "one version, not a range",
		}},
		"title": blurb, "description": blurb, "websiteUrl": link, "_meta": object(nil),
		"repository": object(map[string]shape{"url": link, "source": text, "subfolder": text, "id": text}, "source", "url"),
		"icons": arrayOf(object(map[string]shape{
			"src": link, "mimeType": text, "sizes": arrayOf(text), "theme": oneOf("dark", "light"),
		}, "src")),
		"remotes": arrayOf(object(map[string]shape{
			"type":    oneOf("streamable-http", "sse"),
			"url":     {kind: kindString, must: &constraint{remoteURL.MatchString, "a URL without spaces that starts with https://, http:// or a {variable}"}},
			"headers": arrayOf(object(header, "name")), "variables": variables, "supportedProtocolVersions": arrayOf(text),
		}, "type", "url")),
	}, "$schema", "name", "version", "description")
}()

func (c *checker) checkFormat(doc document) {
	if !bytes.Equal(doc.text, doc.body) {
		c.report(codeNonstandardJSON, doc.url, "", "carded can read the document, but a strict JSON parser cannot")
	}
	if doc.isCard() {
		c.checkShape(doc.url, "", doc.text, cardShape)
	}
}

// checkShape names places and never values, which may be secret.
func (c *checker) checkShape(url string, at jsontext.Pointer, v jsontext.Value, want shape) {
	if kindOf(v) != want.kind {
		c.report(CodeSchema, url, string(at), "the value must be %s", want.kind)
		return
	}
	switch want.kind {
	case kindString:
		c.checkString(url, at, stringOf(v), want)
	case kindArray:
		var items []jsontext.Value
		_ = json.Unmarshal(v, &items) // it is a valid array
		for i, item := range items {
			c.checkShape(url, at.AppendToken(strconv.Itoa(i)), item, *want.each)
		}
	case kindObject:
		all := membersOf(v)
		for _, name := range want.required {
			if all[name] == nil {
				c.report(CodeSchema, url, string(at.AppendToken(name)), "the official schema requires this member")
			}
		}
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if member, named := want.members[name]; named {
				c.checkShape(url, at.AppendToken(name), all[name], member)
			} else if want.each != nil {
				c.checkShape(url, at.AppendToken(name), all[name], *want.each)
			}
		}
	}
}

func (c *checker) checkString(url string, at jsontext.Pointer, text string, want shape) {
	switch length := utf8.RuneCountInString(text); {
	case want.notEmpty && length == 0:
		c.report(CodeSchema, url, string(at), "the value must not be empty")
	case want.limit > 0 && length > want.limit:
		c.report(CodeSchema, url, string(at), "the value has %d characters, and may have %d", length, want.limit)
	case want.must != nil && !want.must.holds(text):
		c.report(CodeSchema, url, string(at), "the value must be %s", want.must.what)
	case want.should != nil && !want.should.holds(text):
		c.report(codeSchemaAdvice, url, string(at), "the value should be %s", want.should.what)
	}
}
