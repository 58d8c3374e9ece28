package card_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/carded-mcp/carded/card"
)

func TestHowACardIsSavedMakesNoDifference(t *testing.T) {
	const plain = "{\n\"name\": \"café\",\n\"endpoint\": \"https://acme.example/mcp\",\n\"tools\": [\"a\"]\n}"
	utf16 := func(order unicode.Endianness) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain))
	}
	for name, body := range map[string]string{
		"byte order mark": "\ufeff" + plain,
		"UTF-16 LE":       utf16(unicode.LittleEndian),
		"UTF-16 BE":       utf16(unicode.BigEndian),
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"comments":        "/* a */" + strings.ReplaceAll(plain, "\n", " // b\n") + "// c",
		"trailing commas": strings.Replace(plain, "]", ",],", 1),
		"escapes":         strings.NewReplacer("é", `\u00e9`, "/", `\/`).Replace(plain),
	} {
		check(t, name, server(t, body), server(t, plain))
	}
}

func TestRefusedDocuments(t *testing.T) {
	large := strings.Repeat("a", 1<<20)
	for _, tt := range []struct{ name, body, code, says string }{
		{"empty", " \n", card.ProblemInvalidJSON, "empty"},
		{"cut short", "{\n\"name\":", card.ProblemInvalidJSON, "line"},
		{"two values", "{} {}", card.ProblemInvalidJSON, "after top-level value"},
		{"invalid UTF-8", "{\"name\":\"\xff\"}", card.ProblemInvalidJSON, "UTF-8"},
		{"half a surrogate pair", `{"name":"\ud83d"}`, card.ProblemInvalidJSON, "surrogate"},
		{"HTML", "\ufeff\n<!doctype html>", card.ProblemHTML, "HTML"},
		{"duplicate key", "{\"tools\":[],\n\"tool\\u0073\":[]}", card.ProblemDuplicateKey, "`/tools` appears twice (line 2)"},
		{"duplicate key behind a comment", `/**/{"a":{"b":1,"b":2}}`, card.ProblemDuplicateKey, "`/a/b`"},
		{"many spellings of a key", `{` + spelledManyWays("url") + `}`, card.ProblemDuplicateKey, "spellings"},
		{"deep", strings.Repeat("[", 1<<20), card.ProblemTooDeep, "100 levels"},
		{"deep behind a comment", "/**/" + strings.Repeat("[", 200) + strings.Repeat("]", 200), card.ProblemTooDeep, "100 levels"},
		{"very deep behind a comment", "/**/" + strings.Repeat("[", 1<<20), card.ProblemInvalidJSON, "line 1"},
		{"many bytes", strings.Repeat(" ", card.MaxDocumentBytes+1), card.ProblemTooLarge, "16 MiB"},
		{"many values", "[" + strings.Repeat("0,", 2_000_000) + "0]", card.ProblemTooLarge, "values"},
		{"many facts", acme(`"scopes":[` + numbered(100_001, `"%d"`) + `]`), card.ProblemTooLarge, "facts"},
		{"many scopes in OAuth metadata", `{"resource":"a","scopes":[` + numbered(100_001, `"%d"`) + `]}`, card.ProblemTooLarge, "facts"},
		{"many servers", `[` + numbered(card.MaxServers+1, `"/%d"`) + `]`, card.ProblemTooLarge, "servers"},
		{"many endpoints", `{"remotes":[` + numbered(card.MaxEndpoints+1, `"/%d"`) + `]}`, card.ProblemTooLarge, "endpoints"},
		{"many pointers", `{"card":[` + numbered(5000, `"/%d"`) + `]}`, card.ProblemTooLarge, "pointers"},
		{"a long command", `{"command":["a","` + large + `"]}`, card.ProblemTooLarge, "command"},
		{"a large fact of many servers", `{"instructions":"` + large + `","servers":[` + numbered(400, `"/%d"`) + `]}`, card.ProblemTooLarge, "32 MiB"},
		{"a long name of many flags", acme(`"capabilities":{"` + large + `":{` + numbered(50_000, `"%d":true`) + `}}`), card.ProblemTooLarge, "32 MiB"},
	} {
		_, err := card.Read(cardURL, cardURL, []byte(tt.body))
		problem, ok := errors.AsType[*card.Problem](err)
		if !ok || problem.Code != tt.code || problem.URL != cardURL || !strings.Contains(problem.Message, tt.says) {
			t.Errorf("%s: got %#v, want %s that says %q", tt.name, err, tt.code, tt.says)
		}
	}
}

func spelledManyWays(key string) string {
	var members []string
	for range 20 {
		key += "_"
		members = append(members, `"`+key+`":1`)
	}
	return strings.Join(members, ",")
}
