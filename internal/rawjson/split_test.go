package rawjson_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/internal/rawjson"
)

var syntaxOnly = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// checkSyntax holds our scanner to the JSON package, with text as an array's elements.
func checkSyntax(t *testing.T, text string) {
	t.Helper()
	array := []byte("[" + text + "]")
	decoder := jsontext.NewDecoder(bytes.NewReader(array), syntaxOnly...)
	_, _ = decoder.ReadToken()
	valid := jsontext.Value(array).IsValid(syntaxOnly...)
	err := rawjson.EachElement(array, func(got jsontext.Value) error {
		if want, _ := decoder.ReadValue(); valid && !bytes.Equal(got, want) {
			t.Errorf("in %q we found %q, want %q", array, got, want)
		}
		return nil
	})
	if (err == nil) != valid {
		t.Errorf("%q gives %v, but its being JSON is %t", array, err, valid)
	}
}

func FuzzSyntax(f *testing.F) {
	for _, seed := range []string{
		``, ` { "a" : [ 1 , true , false , null ] , "a" : { } } , [ ] `, `-0.5e+10,0,1E2`, `01`, `1.`, `-`, `1e`, `1,`, `{"a"}`, `{1:2}`, `[}`, `tru`, `][`,
		`"a long \"string\" with \\ and \ud83d and \u00e9 in it"`, `"\u12"`, `"\x"`, `"open`,
		strings.Repeat("[", 9_999) + strings.Repeat("]", 9_999), strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000),
	} {
		f.Add(seed)
	}
	f.Fuzz(checkSyntax)
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	t.Parallel()
	for c := range 256 {
		for place := range 17 {
			for _, before := range []string{"", "\xff", `\`, `\u000`} {
				checkSyntax(t, `"`+strings.Repeat("a", place)+before+string([]byte{byte(c)})+strings.Repeat("!", 16-place)+`"`)
			}
		}
	}
}

func TestHasString(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		`{"a":["\"","word"]}`: true, `{"word":1}`: true, `"\u0077\u006f\u0072\u0064"`: true, `"w\u006Frd"`: true,
		`"words"`: false, `"a word"`: false, `"word`: false, `"`: false,
	} {
		if got := rawjson.HasString([]byte(text), "word"); got != want {
			t.Errorf("HasString(%s) = %t", text, got)
		}
	}
}
