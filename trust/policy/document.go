package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/textfile"
)

// MaxBytes is room for hundreds of signers and rules. It counts the text as UTF-8.
const MaxBytes = 128 << 10

// document is a policy's text, as a tree and as lines.
type document struct {
	root  *yaml.Node
	lines [][]rune
	// head and foot are the comments that stand apart from the root.
	head, foot string
}

// lineBreak matches all that YAML counts lines by.
var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

// readDocument returns no mistakes or one.
func readDocument(text []byte) (d document, _ Mistakes) {
	text, err := textfile.Decode(text)
	switch {
	case len(text) > MaxBytes:
		return d, Mistakes{{Message: fmt.Sprintf("the policy is larger than %d KiB", MaxBytes>>10)}}
	case err != nil || !utf8.Valid(text):
		return d, Mistakes{{Message: "the policy is not UTF-8 text; save it as that"}}
	}
	text = jsonAsYAML(text)
	for _, line := range lineBreak.Split(string(text), -1) {
		d.lines = append(d.lines, []rune(line))
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && d.root == nil:
			return d, Mistakes{{Message: "the policy is empty; write {} to have no rules"}}
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return d, Mistakes{syntaxMistake(err, text)}
		case next.Content[0].Tag == "!!null" && next.Content[0].Kind == yaml.ScalarNode && next.Content[0].Value == "": // a stray ---
		case d.root != nil:
			return d, Mistakes{{Line: next.Line, Column: next.Column, Message: "the policy must be one YAML document"}}
		default:
			d.root, d.head, d.foot = next.Content[0], next.HeadComment, next.FootComment
		}
	}
}

// jsonAsYAML leaves any other text as it is. YAML reads JSON, but for comments,
// some tabs and some escapes. Every line keeps its number.
func jsonAsYAML(text []byte) []byte {
	root, err := hujson.Parse(append(slices.Clone(text), '\n'))
	if err != nil {
		return text
	}
	root.Standardize()
	for value := range root.All() {
		if literal, ok := value.Value.(hujson.Literal); ok && literal.Kind() == '"' {
			value.Value = hujson.Literal(strconv.Quote(literal.String()))
		}
	}
	return bytes.ReplaceAll(root.Pack(), []byte("\t"), []byte(" "))
}

var syntaxError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxMistake adds the likely cause, which YAML's own words seldom name.
func syntaxMistake(err error, text []byte) Mistake {
	advice := `check the indentation, and put a value in quotes if it starts with a symbol or holds ": "`
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		advice = "remove the ``` lines around the policy"
	case bytes.Contains(text, []byte("\u00a0")):
		advice = "replace the no-break spaces with plain ones"
	case bytes.Contains(text, []byte("\n\t")):
		advice = "indent with spaces, not tabs"
	}
	parts := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // zero if YAML names none
	return Mistake{Line: line, Message: card.Printable(parts[2]) + "; " + advice}
}

// mayHaveTag looks at the text, because a lone "!" leaves no trace in the node.
func (d document) mayHaveTag(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 || n.Line > len(d.lines) {
		return n.Style&yaml.TaggedStyle != 0
	}
	line := d.lines[n.Line-1]
	rest := line[min(n.Column-1, len(line)):]
	if n.Anchor != "" && len(rest) > len(n.Anchor) && rest[0] == '&' {
		rest = rest[1+len(n.Anchor):]
	}
	i := slices.IndexFunc(rest, func(r rune) bool { return r != ' ' && r != '\t' })
	if i < 0 || rest[i] == '#' {
		// After an anchor the value may start on any later line.
		return n.Anchor != "" && n.Kind == yaml.ScalarNode && n.Style == 0
	}
	return rest[i] == '!'
}
