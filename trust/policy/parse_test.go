package policy_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/policy"
)

const inYAML = `require:                    # all optional; a failure denies
  signers:                  # signed by any one of these; ` + "`*`" + ` stays inside one path segment
    - issuer: https://token.actions.githubusercontent.com
      repository: https://github.com/acme/*        # or subject:, or key:
  transports: [streamable-http]
  forbid_scopes: ["admin:*"]
max_age: 72h
auto_approve:
  signers:
    - issuer: https://token.actions.githubusercontent.com
      repository: https://github.com/acme/*
      ref: refs/tags/*
rules:                      # CEL over server and signer; deny or review
  - deny: server.tools.exists(t, t.name.startsWith("delete_"))
    message: No delete tools.
`

const inJSON = `{
	"require": {
		"signers": [{"issuer": "https://token.actions.githubusercontent.com", "repository": "https://github.com/acme/*"}],
		"transports": ["streamable-http"], "forbid_scopes": ["admin:*"]
	},
	"max_age": "3d",
	"auto_approve": {"signers": [{"issuer": "https://token.actions.githubusercontent.com", "repository": "https://github.com/acme/*", "ref": "refs/tags/*"}]},
	"rules": [{"deny": "server.tools.exists(t, t.name.startsWith(\"delete_\"))", "message": "No delete tools."}]
}`

func inUTF16(text string) string {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
}

var spellings = map[string]string{
	"YAML":             inYAML,
	"JSON":             inJSON,
	"CRLF and a BOM":   "\ufeff" + strings.ReplaceAll(inYAML, "\n", "\r\n"),
	"UTF-16":           inUTF16(inYAML),
	"document markers": "---\n" + inYAML + "---\n",
	"an alias":         strings.Replace(strings.Replace(inYAML, gitHubIssuer, "&ci "+gitHubIssuer, 1), "issuer: "+gitHubIssuer, "issuer: *ci", 1),
	"JSON comments":    "// ours\n" + strings.Replace(inJSON, `"}]`+"\n}", `"},] /* end */}`, 1),
	"JSON escapes":     strings.ReplaceAll(strings.ReplaceAll(inJSON, "/", `\/`), "No delete tools.", `No \ud83d\uddd1 tools.`),
}

func TestSpellingsOfOnePolicy(t *testing.T) {
	t.Parallel()
	signer := trust.SignerPattern{Issuer: gitHubIssuer, Repository: "https://github.com/acme/*"}
	want := trust.Policy{
		Require:     trust.Requirements{Signers: []trust.SignerPattern{signer}, Transports: []string{"streamable-http"}, ForbidScopes: []string{"admin:*"}},
		MaxAge:      72 * 60 * 60,
		AutoApprove: []trust.SignerPattern{{Issuer: signer.Issuer, Repository: signer.Repository, Ref: "refs/tags/*"}},
	}
	for name, text := range spellings {
		t.Run(name, func(t *testing.T) {
			got := parse(t, text)
			if d := (sample{tools: `"delete_all"`, signature: signedIn("acme/issues", "refs/tags/v1")}).decide(got); d != "deny rule" {
				t.Errorf("a delete tool gives %q", d)
			}
			got.Rules = nil
			if !reflect.DeepEqual(*got, want) {
				t.Errorf("got %+v, want %+v", *got, want)
			}
		})
	}
}

func signerIn(section, fields string) string {
	return section + ":\n  signers:\n    - {" + fields + "}"
}

const acme = `issuer: "https://ci.example", repository: "https://git.example/acme/*"`

// mistakes lead from a policy to the start of its only mistake.
var mistakes = map[string]string{
	"":                                  "the policy is empty",
	"# nothing yet\n---\n":              "the policy is empty",
	"null":                              "line 1, column 1: want a mapping",
	"[]":                                "line 1, column 1: want a mapping",
	"mode: caf\xe9":                     "the policy is not UTF-8",
	"{}\n---\nmode: monitor":            "line 2, column 1: the policy must be one",
	"{}\n---\n---\nmode: monitor":       "line 3, column 1: the policy must be one",
	"mode: enforce\nrules: a: b":        "line 2: mapping values are not allowed",
	"mode: enforce\nrequires: {}":       "line 2, column 1: unknown key `requires`",
	"require:\n  signer: []":            "line 2, column 3: require: unknown key `signer`",
	"{\n\t\"maxAge\": \"1h\"}":          "line 2, column 2: unknown key `maxAge`",
	"<<: {mode: monitor}":               "line 1, column 1: unknown key `<<`",
	"mode: &rules enforce\n*rules : []": "line 2, column 1: unknown key",
	"rules: []\nRules: []":              "line 2, column 1: the key `rules` appears twice",
	`{"rules": [], "rules": []}`:        "line 1, column 15: the key `rules` appears twice",
	"mode: audit":                       "line 1, column 7: mode: want one of enforce, monitor",
	"mode:":                             "line 1, column 6: mode: want a value",
	"consent_for: [major]":              "line 1, column 14: consent_for: want a value",

	"max_age: 72":               "line 1, column 10: max_age: want a length of time",
	"max_age: 3 days":           "line 1, column 10: max_age: want a length of time",
	"max_age: -99999999999999d": "line 1, column 10: max_age: want a length of time",
	"max_age: 0s":               "line 1, column 10: max_age: must be between",
	"max_age: 4000d":            "line 1, column 10: max_age: must be between",
	"grace: -1h":                "line 1, column 8: grace: must be between",

	"require:":                                 "line 1, column 9: require: want a mapping",
	"require: {signers: []}":                   "line 1, column 20: require.signers: the list is empty",
	"require: {transports: []}":                "line 1, column 23: require.transports: the list is empty",
	"require: {transports: [http]}":            "line 1, column 24: require.transports[0]: want one of",
	"require: {forbid_scopes: admin}":          "line 1, column 26: require.forbid_scopes: want a list",
	"require: {forbid_scopes: [“admin”]}":      "line 1, column 27: require.forbid_scopes[0]: want one scope",
	`require: {forbid_scopes: ["admin, all"]}`: "line 1, column 27: require.forbid_scopes[0]: want one scope",

	signerIn("require", "subject: a@acme.example"):                            "line 3, column 7: require.signers[0]: a signer needs an issuer",
	signerIn("require", `issuer: "https://ci.example"`):                       "line 3, column 7: require.signers[0]: a signer needs a repository",
	signerIn("require", `issuer: "https://ci.example", repository: acme/*`):   "line 3, column 7: require.signers[0]: `acme/*` would match no signer",
	signerIn("require", acme+", owner_id: 7.0"):                               "line 3, column 7: require.signers[0]: an id is matched exactly",
	signerIn("require", "key: abc"):                                           "line 3, column 7: require.signers[0]: a key is named by",
	signerIn("require", acme+", ref: "):                                       "line 3, column 85: require.signers[0].ref: want a value",
	signerIn("auto_approve", acme):                                            "line 3, column 7: auto_approve.signers[0]: automatic approval needs a ref",
	signerIn("auto_approve", `issuer: "https://c", subject: "https://g/w@*"`): "line 3, column 7: auto_approve.signers[0]: automatic approval needs a ref",

	"rules:\n- message: No.":                      "line 2, column 3: rules[0]: a rule has exactly one of",
	"rules:\n- {deny: true, review: true}":        "line 2, column 3: rules[0]: a rule has exactly one of",
	"rules:\n- allow: true":                       "line 2, column 3: rules[0]: unknown key `allow`",
	"rules:\n- deny: server.name ==":              "line 2, column 9: rules[0].deny: Syntax error",
	"rules:\n- deny: server.tool == []":           "line 2, column 9: rules[0].deny: undefined field 'tool', at character 7",
	"rules:\n- deny: server.name":                 "line 2, column 9: rules[0].deny: the expression gives a value of type string",
	"rules:\n- deny: server.name.matches('(')":    "line 2, column 9: rules[0].deny: error parsing regexp",
	"rules:\n- deny: ! server.tools_known":        "line 2, column 9: rules[0].deny: put a value that starts with !",
	"rules:\n- deny: !server.tools_known == true": "line 2, column 9: rules[0].deny: put a value that starts with !",
	"rules:\n- deny:\n    ! server.tools_known":   "line 3, column 5: rules[0].deny: put a value that starts with !",
	"rules:\n- deny: &a ! server.tools_known":     "line 2, column 9: rules[0].deny: put a value that starts with !",
	"rules:\n- deny: &a\n   ! server.tools_known": "line 2, column 9: rules[0].deny: put a value that starts with !",
	"rules: [{message: é, deny: ! true}]":         "line 1, column 28: rules[0].deny: put a value that starts with !",
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	for text, want := range mistakes {
		_, err := policy.Parse([]byte(text))
		if found, _ := errors.AsType[policy.Mistakes](err); len(found) != 1 || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s…", text, err, want)
		}
	}
}

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"```yaml\n" + inYAML + "```\n":                    "remove the ``` lines",
		strings.ReplaceAll(inYAML, "\n  ", "\n\t"):        "not tabs",
		strings.Replace(inYAML, ": 72h", ":\u00a072h", 1): "no-break spaces",
		"rules:\n- deny: \"admin\" in server.scopes":      "put a value in quotes",
		"rules:\n- deny: !server.tools_known || true":     "put a value in quotes",
	} {
		if _, err := policy.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryMistakeIsGivenInOrder(t *testing.T) {
	t.Parallel()
	_, err := policy.Parse([]byte("rules:\n- deny: nobody\n  message: []\nmode: off\n"))
	found, _ := errors.AsType[policy.Mistakes](err)
	if len(found) != 3 || found[0].Line != 2 || found[1].Line != 3 || found[2].Line != 4 {
		t.Errorf("got %v", err)
	}
}

func TestOversizedPolicies(t *testing.T) {
	t.Parallel()
	laughs := []byte("a0: &a0 [x]\n")
	for i := range 40 {
		laughs = fmt.Appendf(laughs, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for name, tt := range map[string]struct{ text, want string }{
		"large":               {"{} #" + strings.Repeat("x", policy.MaxBytes), "larger than"},
		"large as UTF-8":      {inUTF16("{} #" + strings.Repeat("語", policy.MaxBytes/2-10)), "larger than"},
		"long list":           {"rules: [" + strings.Repeat("deny: false,", 201) + "]", "at most 200 items"},
		"nested aliases":      {string(laughs) + "rules: *a40", "unknown key"},
		"alias of itself":     {"&a {require: *a, rules: [*a]}", "unknown key"},
		"aliased long value":  {"require: {forbid_scopes: [&a " + strings.Repeat("x", 100_000) + strings.Repeat(", *a", 199) + "]}", "at most 2048 bytes"},
		"aliased expression":  {"rules: [&a {deny: " + strings.Repeat("1==1||", 300) + "true}" + strings.Repeat(", *a", 199) + "]", "together may have at most"},
		"deep YAML":           {strings.Repeat("- ", 60_000), "max depth"},
		"deep JSON":           {strings.Repeat("[", 60_000) + strings.Repeat("]", 60_000), "max depth"},
		"deep expression":     {denying(strings.Repeat("(", 500) + "true" + strings.Repeat(")", 500)), "recursion"},
		"nothing but rubbish": {"{" + strings.Repeat("a: 1,", 20_000) + "}", "unknown key"},
	} {
		_, err := policy.Parse([]byte(tt.text))
		if err == nil || !strings.Contains(err.Error(), tt.want) || len(err.Error()) > 8<<10 {
			t.Errorf("%s: got %.300v, want a short error with %q", name, err, tt.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings {
		f.Add([]byte(text))
	}
	for text := range mistakes {
		f.Add([]byte(text))
	}
	for _, expression := range truths {
		f.Add([]byte(denying(expression)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := policy.Parse(text)
		if err != nil {
			if found, _ := errors.AsType[policy.Mistakes](err); len(found) == 0 || p != nil {
				t.Fatalf("got %v with the error %#v", p, err)
			}
			return
		}
		// A registry stores the decoded text, and must read the same policy from it.
		stored := parse(t, string(must(textfile.Decode(text))))
		for _, s := range []sample{{}, {tools: hiddenTools}} {
			if a, b := s.decide(p), s.decide(stored); a != b {
				t.Fatalf("%q as sent, %q as stored", a, b)
			}
		}
	})
}
