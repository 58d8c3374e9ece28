package card

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/carded-mcp/carded/internal/textfile"
)

const (
	// MaxDocumentBytes is eight times the largest known card, of 1,002 tools.
	MaxDocumentBytes = 16 << 20
	// maxDepth is far beyond real tool schemas, and bounds every recursion here.
	maxDepth = 100
	// maxValues bounds the memory for a document made of tiny values.
	maxValues = 2_000_000
	// maxCommentedValues bounds the memory and the stack of the comment parser,
	// which has no limits of its own.
	maxCommentedValues = 200_000
	// maxSpellings is how often one object may repeat a key in other spellings.
	// Readers do their work once for each.
	maxSpellings = 16
	// maxAnswerValues bounds the memory for one greeting or one entry of a list. It is
	// a hundred times that of a large tool.
	maxAnswerValues = 100_000
	// maxAnswerBytes is more than a model's context could hold of one.
	maxAnswerBytes = 2 << 20
)

// parseDocument reads JSON as people save it: with a byte order mark, comments
// or trailing commas. It refuses what two parsers could read differently, which
// is duplicate keys and invalid Unicode.
func parseDocument(body []byte) (value, *Problem) {
	if len(body) > MaxDocumentBytes {
		return value{}, problemf(ProblemTooLarge, "the document is larger than %d MiB", MaxDocumentBytes>>20)
	}
	text, err := textfile.Decode(body)
	if err != nil {
		return value{}, problemf(ProblemInvalidJSON, "the document is not text: %v", err)
	}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return value{}, problemf(ProblemInvalidJSON, "the document is empty")
	case IsHTML(text):
		return value{}, problemf(ProblemHTML, "the document is HTML, not JSON")
	}

	v, problem := parse(text)
	if problem == nil || problem.Code != ProblemInvalidJSON ||
		bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{"))+bytes.Count(text, []byte(",")) > maxCommentedValues {
		return v, problem
	}
	// The newline ends a comment on the last line.
	standard, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		return value{}, problemf(ProblemInvalidJSON, "the document is not valid JSON: %s",
			Quote(strings.TrimPrefix(err.Error(), "hujson: ")))
	}
	return parse(standard)
}

// IsHTML reports whether a body is markup, whatever its content type says.
func IsHTML(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("<"))
}

// parse reads one strict JSON value.
func parse(text []byte) (value, *Problem) { return parseWithin(text, maxValues) }

// parseAnswer reads a value from a live server as hosts do, which is whatever it can.
// Half a character becomes U+FFFD. Hosts differ on a repeated key, so all its values
// are kept: the last under the key, and the others under respellings of it.
func parseAnswer(text []byte) (value, *Problem) {
	if len(text) > maxAnswerBytes {
		return value{}, problemf(ProblemTooLarge, "it is larger than %d MiB", maxAnswerBytes>>20)
	}
	return parseWithin(text, maxAnswerValues, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func parseWithin(text []byte, limit int, options ...jsontext.Options) (value, *Problem) {
	if hasMoreValues(text, limit, options) {
		return value{}, problemf(ProblemTooLarge, "the document has more than %d values", limit)
	}
	p := parser{decoder: jsontext.NewDecoder(bytes.NewBuffer(text), options...)}
	v, err := p.value(0)
	if err == nil {
		if _, err = p.decoder.ReadToken(); errors.Is(err, io.EOF) {
			return v, nil
		} else if err == nil {
			err = errors.New("more text follows the first value")
		}
	}
	if problem, ok := errors.AsType[*Problem](err); ok {
		return value{}, problem
	}
	offset := p.decoder.InputOffset()
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	line := 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n"))
	if ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return value{}, problemf(ProblemDuplicateKey, "the key %s appears twice (line %d), so readers could disagree on its value",
			Quote(string(syntax.JSONPointer)), line)
	}
	return value{}, problemf(ProblemInvalidJSON, "the document is not valid JSON (line %d): %s", line, Quote(err.Error()))
}

// hasMoreValues counts before anything is built, since a value takes thirty times the
// memory of the shortest text for one.
func hasMoreValues(text []byte, limit int, options []jsontext.Options) bool {
	if bytes.Count(text, []byte(","))+bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) < limit {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), options...)
	for count := 0; count <= limit; {
		token, err := decoder.ReadToken()
		if err != nil {
			return false // the parser says what is wrong
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		if isName := within == '{' && read%2 == 1; !isName && token.Kind() != '}' && token.Kind() != ']' {
			count++
		}
	}
	return true
}

type parser struct {
	decoder *jsontext.Decoder
	// open holds the children of all unfinished containers, so that each
	// container is allocated once, at its final size.
	open []value
}

func (p *parser) value(depth int) (value, error) {
	if depth > maxDepth {
		return value{}, problemf(ProblemTooDeep, "the document nests more than %d levels deep", maxDepth)
	}
	token, err := p.decoder.ReadToken()
	if err != nil {
		return value{}, err
	}
	v := value{kind: token.Kind()}
	switch v.kind {
	case '"', '0':
		v.text = token.String()
	case '{', '[':
		v.children, err = p.children(v.isObject(), depth+1)
	}
	return v, err
}

func (p *parser) children(named bool, depth int) ([]value, error) {
	start := len(p.open)
	for next := p.decoder.PeekKind(); next != '}' && next != ']'; next = p.decoder.PeekKind() {
		var key string
		if named {
			token, err := p.decoder.ReadToken()
			if err != nil {
				return nil, err
			}
			key = token.String()
		}
		child, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		child.key = key
		p.open = append(p.open, child)
	}
	children := slices.Clone(p.open[start:])
	p.open = p.open[:start]
	if _, err := p.decoder.ReadToken(); err != nil || !named {
		return children, err
	}
	slices.SortStableFunc(children, byKey)
	if err := checkSpellings(children); err != nil {
		return nil, err
	}
	return respellRepeats(children), nil
}

// respellRepeats makes the sorted keys of an object distinct, by adding underscores to
// all but the last of equal ones. A member that only repeats another is dropped.
func respellRepeats(members []value) []value {
	members = slices.CompactFunc(members, func(a, b value) bool { return a.key == b.key && a.equal(b) })
	var taken map[string]bool
	for i := range max(len(members)-1, 0) {
		if members[i].key != members[i+1].key {
			continue
		}
		if taken == nil {
			taken = make(map[string]bool, len(members))
			for _, member := range members {
				taken[member.key] = true
			}
		}
		for taken[members[i].key] {
			members[i].key += "_"
		}
		taken[members[i].key] = true
	}
	if taken != nil {
		slices.SortFunc(members, byKey)
	}
	return members
}

func checkSpellings(members []value) error {
	if len(members) <= maxSpellings {
		return nil
	}
	counts := make(map[string]int, len(members))
	for _, member := range members {
		name := normalise(member.key)
		counts[name]++
		if counts[name] > maxSpellings {
			return problemf(ProblemDuplicateKey, "the key %s appears in more than %d spellings", Quote(member.key), maxSpellings)
		}
	}
	return nil
}
