package lint

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/secret"
)

// checkSecrets searches every string of a document, and its comments too.
func (c *checker) checkSecrets(doc document) {
	s := scan{checker: c, url: doc.url, decoder: jsontext.NewDecoder(bytes.NewBuffer(doc.text)), found: map[string]bool{}}
	s.value("")
	if !bytes.Equal(doc.text, doc.body) {
		for _, found := range secret.Find(string(doc.body)) {
			if !s.found[found.Text] {
				s.note("", found)
			}
		}
	}
}

// scan is one pass over valid JSON, so reading a token cannot fail.
type scan struct {
	*checker
	url     string
	decoder *jsontext.Decoder
	found   map[string]bool
}

func (s *scan) note(at jsontext.Pointer, found secret.Secret) {
	s.found[found.Text] = true
	s.hide(found.Text)
	s.report(codeSecret, s.url, string(at), "this looks like %s", found.What)
}

// value scans the next value, which stands under a name. It returns a scalar's text.
func (s *scan) value(name string) string {
	token, _ := s.decoder.ReadToken()
	switch token.Kind() {
	case '{':
		s.object(name)
	case '[':
		for s.more() {
			s.value(name)
		}
	case '"':
		text := token.String()
		if found := secret.Find(text); len(found) > 0 {
			for _, each := range found {
				s.note(s.decoder.StackPointer(), secret.Secret{What: found[0].What, Text: each.Text})
			}
		} else if secret.LooksRandom(text) && secret.IsCredentialName(name) && !secret.IsPublicName(name) {
			s.note(s.decoder.StackPointer(), secret.Secret{What: "a credential", Text: text})
		}
		return text
	case 't':
		return "true"
	}
	return ""
}

// more reports whether the open object or array goes on, and closes it if not.
func (s *scan) more() bool {
	if next := s.decoder.PeekKind(); next != '}' && next != ']' && next != 0 {
		return true
	}
	_, _ = s.decoder.ReadToken()
	return false
}

// object also looks for an input that asks for a credential and presets it.
func (s *scan) object(name string) {
	var marked bool
	presets := map[string]string{}
	for s.more() {
		key := s.value("")
		switch text := s.value(key); key {
		case "name":
			name = text
		case "isSecret":
			marked = text == "true"
		case "value", "default":
			presets[key] = text
		}
	}
	for key, text := range presets {
		if !s.found[text] && secret.LooksRandom(text) && (marked || secret.IsCredentialName(name)) {
			s.note(s.decoder.StackPointer().AppendToken(key), secret.Secret{What: "a credential", Text: text})
		}
	}
}

// maxHidden bounds the work of redacting. A secret with a sign of its own is
// hidden regardless.
const maxHidden = 1000

func (c *checker) hide(text string) {
	if len(c.secrets) < maxHidden {
		c.secrets = append(c.secrets, text)
	}
}

// redact hides the secrets in text that is about to be shown.
func (c *checker) redact(text string) string {
	for _, s := range secret.Find(text) {
		text = strings.ReplaceAll(text, s.Text, hidden)
	}
	for _, known := range c.secrets {
		text = strings.ReplaceAll(text, known, hidden)
	}
	return queryValue.ReplaceAllString(text, "$1"+hidden)
}

const hidden = "[hidden]"

// queryValue finds any value in a query, since a short one can be secret too.
var queryValue = regexp.MustCompile("([?&][\\w.%-]+=)[^\\s&`#]+")
