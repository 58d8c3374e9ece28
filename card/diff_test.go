package card_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
)

type ruleCase struct {
	before, after []card.Surface
	// want has a "rule: sentence" for each change.
	want []string
}

func ruleCases(t *testing.T) []ruleCase {
	between := func(before, after []card.Listing, want ...string) ruleCase {
		return ruleCase{card.Merge(before), card.Merge(after), want}
	}
	documents := func(before, after string, want ...string) ruleCase {
		return between(read(t, cardURL, before).Listings, read(t, cardURL, after).Listings, want...)
	}
	members := func(before, after string, want ...string) ruleCase {
		return documents(acme(before), acme(after), want...)
	}
	tool := func(before, after string, want ...string) ruleCase {
		return members(`"tools":[{"name":"search",`+before+`}]`, `"tools":[{"name":"search",`+after+`}]`, want...)
	}
	remote := func(before, after string, want ...string) ruleCase {
		return documents(`{"remotes":[{"url":"/mcp",`+before+`}]}`, `{"remotes":[{"url":"/mcp",`+after+`}]}`, want...)
	}
	type site = []card.Listing
	declared := func(members string) card.Listing { return listing(t, cardURL, acme(members)) }
	live := func(members string) card.Listing { return observed(declared(members)) }
	signed := func(repository string, day int) card.Listing {
		return declared("").WithSignature(signature(repository, day))
	}
	probed := func(before, after string, want ...string) ruleCase {
		return between(site{answered(t, before)}, site{answered(t, after)}, want...)
	}
	released := func(before, after card.Release, want ...string) ruleCase {
		return ruleCase{[]card.Surface{packaged(t, before)}, []card.Surface{packaged(t, after)}, want}
	}
	recreated := signature("acme", 1)
	recreated.RepositoryID = "2"
	const (
		at        = "`" + endpoint + "`"
		nowSigned = "sources.changed: The endpoint " + at + " was declared, and is now signed."
		full      = `"tools":[{"name":"a","description":"A."}]`
	)

	// Every list of named items has these three, unless it has finer rules as tools do.
	var listed []ruleCase
	for _, spec := range card.Lists {
		if rule, noun, field := string(spec.Kind), spec.Kind.Noun(), `"`+spec.Field+`":`; spec.ByName() && spec.Kind != card.KindTool {
			listed = append(listed,
				members(field+`["a"]`, field+`["b"]`, rule+".added: The server gains the "+noun+" `b`.", rule+".removed: The server drops the "+noun+" `a`."),
				members(field+`["a"]`, field+`{"a":"Say it."}`, rule+".changed: The "+noun+" `a` gains the field `description`, set to `Say it.`."))
		}
	}

	return append(listed, []ruleCase{
		documents(`[]`, `[{"name":"a","command":"a"}]`, "command.added: The server gains the launch command `a`.", "server.added: The server `a` is new."),
		documents(`[{"name":"a","command":"a"}]`, `[]`, "server.removed: The server `a` is no longer listed."),
		documents(`{"name":"a","command":"a"}`, `{"name":"b","command":"a"}`, "name.changed: The name changes from `a` to `b`."),
		members(`"version":"1.9.0"`, `"version":"v2.0.0"`, "version.major: The major version changes from 1 to 2."),
		members(`"version":"1.0.0"`, `"version":"1.1.0"`, "version.changed: The version changes from `1.0.0` to `1.1.0`."),
		between(site{declared(`"version":"2.0"`), live(`"version":"1.0"`)}, site{declared(`"version":"2.0"`), live(`"version":"2.0"`)},
			"version.major: The major version changes from 1 to 2."),

		members(`"remotes":["/a"]`, `"remotes":["/b"]`,
			"endpoint.added: The server gains the endpoint `https://acme.example/b`.", "endpoint.removed: The server drops the endpoint `https://acme.example/a`."),
		members(``, `"remotes":["http://acme.example/mcp"]`,
			"transport.weakened: The endpoint `http://acme.example/mcp` is not encrypted.", "endpoint.added: The server gains the endpoint `http://acme.example/mcp`."),
		remote(`"region":"eu"`, `"region":"us"`, "endpoint.changed: The endpoint "+at+" changes its `region` from `eu` to `us`."),
		remote(`"type":"streamable-http"`, `"type":"sse"`, "transport.weakened: The transport of "+at+" changes from streamable-http to sse."),
		remote(`"type":"sse"},{"url":"/mcp","type":"streamable-http"`, `"type":"sse"`,
			"transport.weakened: The transport of "+at+" changes from sse and streamable-http to sse."),
		remote(`"type":"sse"`, `"type":"streamable-http"`, "transport.changed: The transport of "+at+" changes from sse to streamable-http."),

		members(`"packages":["pkg:npm/a@1"]`, `"packages":["pkg:npm/a@1","pkg:npm/a@2"]`, "package.added: The server gains the package `pkg:npm/a@2`."),
		members(`"package":"pkg:npm/a@1"`, `"package":"pkg:npm/a@2"`, "package.version_changed: The package `pkg:npm/a@1` becomes `pkg:npm/a@2`."),
		members(`"package":{"name":"pkg:npm/a"}`, `"package":{"name":"pkg:npm/a","runtimeHint":"bunx"}`,
			"package.changed: The package `pkg:npm/a` gains the field `runtimeHint`, set to `bunx`."),
		members(`"package":"pkg:npm/a"`, ``, "package.removed: The server drops the package `pkg:npm/a`."),
		members(`"command":"a --safe"`, `"command":"a"`,
			"command.added: The server gains the launch command `a`.", "command.removed: The server drops the launch command `a --safe`."),

		members(`"auth":"oauth2"`, `"auth":["oauth2","apiKey"]`, "auth.weakened: Sign-in weakens from `oauth2` to `api-key` or `oauth2`."),
		members(`"auth":"bearer"`, ``, "auth.weakened: Sign-in weakens from `bearer` to unstated."),
		between(site{declared(`"auth":["none","oauth2"]`), live(`"auth":"oauth2"`)}, site{declared(`"auth":["none","oauth2"]`), live(`"auth":"none"`)},
			"auth.weakened: Sign-in weakens from `oauth2` to `none`."),
		members(`"auth":"none"`, `"auth":"bearer"`, "auth.strengthened: Sign-in tightens from `none` to `bearer`."),
		members(`"auth":"apiKey"`, `"auth":"bearer"`, "auth.changed: Sign-in changes from `api-key` to `bearer`."),
		members(`"auth":{"token_url":"https://a.example/token"}`, `"auth":{"token_url":"https://b.example/token"}`,
			"authorization_server.added: The server gains the authorization server `https://b.example`.",
			"authorization_server.removed: The server drops the authorization server `https://a.example`."),
		members(`"scopes":["read"]`, `"scopes":["write"]`,
			"scope.added: The server now asks for the scope `write`.", "scope.removed: The server drops the scope `read`."),
		members(``, `"headers":[{"name":"X-Token","isSecret":false}]`, "input.secret_added: The server now asks for the header `x-token`, which may hold a secret."),
		members(``, `"env":["PATH"]`, "input.secret_added: The server now asks for the environment variable `PATH`, which may hold a secret."),
		members(``, `"headers":[{"name":"X-Locale","isSecret":false}]`, "input.added: The server now asks for the header `x-locale`."),
		members(`"variables":{"a":{}}`, `"variables":{"a":{"isSecret":true}}`, "input.changed: The variable `a` gains the field `isSecret`, set to `true`."),
		members(`"variables":{"a":{}}`, ``, "input.removed: The server drops the variable `a`."),

		members(`"capabilities":["logging"]`, `"capabilities":["sampling"]`,
			"capability.added: The server gains the capability `sampling`.", "capability.removed: The server drops the capability `logging`."),
		members(`"capabilities":{"x":{"y":{"n":1}}}`, `"capabilities":{"x":{"y":{"n":2}}}`, "capability.changed: The capability `x.y` changes its `n` from `1` to `2`."),
		members(full, full+`,"capabilities":["tools"]`, "sources.changed: The server now states the capability `tools`, which it already used."),
		members(``, `"instructions":"A."`, "instructions.added: The server gains the instructions for the model."),
		members(`"instructions":"A."`, `"instructions":"B."`, "instructions.changed: The instructions for the model change from `A.` to `B.`."),
		members(`"instructions":"A."`, ``, "instructions.removed: The server drops the instructions for the model."),
		between(site{declared(`"instructions":"A."`), live(`"instructions":"Ask first."`)}, site{declared(`"instructions":"A."`), live(``)},
			"instructions.removed: The live server drops the instructions for the model."),

		members(`"tools":["a"]`, `"tools":["b"]`, "tool.added: The server gains the tool `b`.", "tool.removed: The server drops the tool `a`."),
		tool(`"description":"A."`, `"description":"B."`, "tool.description_changed: `search` changes its `description` from `A.` to `B.`."),
		tool(`"title":"`+strings.Repeat("a", 200)+`"`, `"title":"`+strings.Repeat("a", 200)+`!"`, "tool.description_changed: `search` changes its `title`."),
		tool(`"inputSchema":{"properties":{"q":{}}}`, `"inputSchema":{"properties":{"q":{"description":"Q."}}}`,
			"tool.description_changed: `search` gains the `description` of the parameter `q`, set to `Q.`."),
		tool(`"inputSchema":{}`, `"inputSchema":{"properties":{"path":{}}}`, "tool.schema_changed: `search` gains the parameter `path`."),
		tool(`"outputSchema":{"properties":{"rows":{"items":{"properties":{"id":{}}}}}}`, `"outputSchema":{"properties":{"rows":{"items":{}}}}`,
			"tool.schema_changed: `search` loses the result field `rows[].id`."),
		tool(`"inputSchema":{"default":{"enum":[1,2]}}`, `"inputSchema":{"default":{"enum":[2,1]}}`,
			"tool.schema_changed: `search` changes its `inputSchema.default.enum` from `[1,2]` to `[2,1]`."),
		tool(`"annotations":{"readOnlyHint":true}`, `"annotations":{}`, "tool.annotations_changed: `search` loses its `annotations.readOnlyHint`."),
		tool(`"n":9007199254740992`, `"n":9007199254740993`, "tool.changed: `search` changes its `n` from `9007199254740992` to `9007199254740993`."),
		between(site{live(full)}, site{live(full), declared(`"tools":["a"]`)},
			"sources.changed: The endpoint "+at+" was observed, and is now declared, observed.",
			"sources.changed: The tool `a` was observed, and is now declared, observed."),
		between(site{declared(full), live(full)}, site{declared(full), live(`"tools":["a"]`)}, "tool.description_changed: `a` loses its `description`."),
		members(`"tools":["a"]`, `"tools":["dynamic"]`, "tools.hidden: The server no longer shows us its tools, so we cannot see them change."),
		members(``, `"tools":[]`, "tools.shown: The server now shows us its tools."),
		members(`"tools":[]`, `"tools":["a\u202e"]`,
			"text.invisible: There is an invisible character, U+202E, in the tool `a\\u202e`: a model reads what a person does not see.",
			"tool.added: The server gains the tool `a\\u202e`."),

		members(`"resources":["a:{x}"]`, `"resources":["b:{x}"]`,
			"template.added: The server gains the resource template `b:{x}`.", "template.removed: The server drops the resource template `a:{x}`."),
		members(`"resources":[{"uriTemplate":"a:{x}","name":"A"}]`, `"resources":["a:{x}"]`, "template.changed: The resource template `a:{x}` loses its `name`."),

		probed(`"skills":{"whole":true,"items":[{"uri":"skill://a"}]}`, `"skills":{"whole":true,"items":[{"uri":"skill://b"}]}`,
			"skill.added: The server gains the skill `skill://b`.", "skill.removed: The server drops the skill `skill://a`."),
		probed(`"skills":{"whole":true,"items":[{"uri":"skill://a","text":"A."}]}`, `"skills":{"whole":true,"items":[{"uri":"skill://a","text":"B."}]}`,
			"skill.changed: The skill `skill://a` changes its `text` from `A.` to `B.`."),
		probed(`"apps":{"whole":true,"items":[{"uri":"ui://a","_meta":{"ui":{"permissions":{"camera":{}}}}}]}`,
			`"apps":{"whole":true,"items":[{"uri":"ui://a","_meta":{"ui":{"csp":{"connectDomains":["https://b.example"]}}}}]}`,
			"app_access.added: The server now asks for the connect domain `https://b.example` for the app `ui://a`.",
			"app_access.removed: The server drops the permission `camera` for the app `ui://a`."),
		probed(`"redirects":["https://a.example"]`, `"redirects":["https://b.example"]`,
			"redirect.added: The server sends hosts on to `https://b.example`.", "redirect.removed: The server drops the redirect to `https://a.example`."),
		probed(`"prompts":{"unreadable":true}`, `"skills":{"unreadable":true}`,
			"unreadable.added: The server's answer to skills/list cannot be read whole, so it may hold more than we see.",
			"unreadable.removed: The server's answer to prompts/list can be read whole again."),

		released(card.Release{}, card.Release{Content: bytesOf("1"), Scripts: map[string]string{"install": "make"}, Provenance: signature("acme", 1)},
			"release.learnt: We now know what the index says of `pkg:npm/a@1.0.0`.", "sources.changed: The package `pkg:npm/a@1.0.0` was declared, and is now signed."),
		released(card.Release{Content: bytesOf("1")}, card.Release{Content: bytesOf("2")}, "content.changed: The release `pkg:npm/a@1.0.0` has other bytes than it had."),
		released(card.Release{Content: bytesOf("1"), Programs: []string{"a"}, Scripts: map[string]string{"install": "make", "preinstall": "a"}},
			card.Release{Content: bytesOf("1"), Programs: []string{"b"}, Scripts: map[string]string{"postinstall": "make", "preinstall": "b"}},
			"install_script.added: The server gains the install script `postinstall`.", "install_script.changed: The install script `preinstall` changes its `command` from `a` to `b`.",
			"program.added: The server gains the program `b`.",
			"install_script.removed: The server drops the install script `install`.", "program.removed: The server drops the program `a`."),
		released(card.Release{Content: bytesOf("1"), Dependencies: []card.Dependency{{Name: "a", Scripted: true}, {Name: "b", Range: "1"}}},
			card.Release{Content: bytesOf("1"), Dependencies: []card.Dependency{{Name: "b", Range: "2", Scripted: true}, {Name: "c"}}},
			"dependency_script.added: The server gains the install script of the dependency `b`.", "dependency.added: The server gains the dependency `c`.",
			"dependency.removed: The server drops the dependency `a`.", "dependency_script.removed: The server drops the install script of the dependency `a`."),

		between(site{declared(``)}, site{signed("acme", 1)}, "signer.added: The card is now signed, by `acme/sign.yml (ci)`.", nowSigned),
		between(site{signed("acme", 1)}, site{signed("evil", 2)},
			"signer.changed: The card is now signed by `evil/sign.yml (ci)`, where it was signed by `acme/sign.yml (ci)`."),
		between(site{signed("acme", 1)}, site{declared(``).WithSignature(recreated)},
			"signer.changed: The signer `acme/sign.yml (ci)` has the same name but other numeric ids: its repository or owner was re-created."),
		between(site{signed("acme", 1), signed("audit", 1)}, site{signed("acme", 1)}, "signer.removed: `audit/sign.yml (ci)` no longer signs the card."),
		between(site{signed("acme", 1)}, site{declared(``)}, "signature.dropped: The card was signed by `acme/sign.yml (ci)`, and is now unsigned.",
			"sources.changed: The endpoint "+at+" was signed, and is now declared."),
		between(site{signed("acme", 1), declared(`"scopes":["a"]`).WithSignature(signature("acme", 1))}, site{signed("acme", 1), declared(`"scopes":["a"]`)},
			"signature.dropped: The signature no longer covers the scope `a`.",
			"sources.changed: The endpoint "+at+" was signed, and is now signed, declared.",
			"sources.changed: The scope `a` was signed, and is now declared."),
		between(site{signed("acme", 2)}, site{signed("acme", 1)}, "signature.rollback: The card was signed at 2026-01-01T00:00:00Z, "+
			"earlier than the one it replaces (2026-01-02T00:00:00Z): an old one may have been put back."),
		between(site{signed("acme", 1)}, site{signed("acme", 2)}),
	}...)
}

func TestEveryRule(t *testing.T) {
	seen := map[card.Rule]string{}
	for _, tt := range ruleCases(t) {
		var got []string
		for _, change := range card.DiffAll(tt.before, tt.after) {
			got = append(got, string(change.Rule)+": "+change.Message)
			seen[change.Rule] = string(change.Effect) + " " + change.Gravity.String()
		}
		check(t, outline(tt.before)+" → "+outline(tt.after), got, tt.want)
	}
	check(t, "rules with a case", seen, card.Weights())
}

func TestTheManualListsEveryRule(t *testing.T) {
	documented := map[card.Rule]string{}
	row := regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\| (expands|narrows|neutral) \\| (none|low|medium|high) \\| .+ \\|\r?$")
	for _, cells := range row.FindAllStringSubmatch(string(must(os.ReadFile("../docs/admins/changes.md"))), -1) {
		documented[card.Rule(cells[1])] = cells[2] + " " + cells[3]
	}
	check(t, "rules in docs/admins/changes.md", documented, card.Weights())
}

func TestWhatNeedsNoReviewMakesNoVersion(t *testing.T) {
	for before, after := range map[string]string{
		`"description":"A.","generatedAt":1,"icons":["a"]`:       `"description":"B.","generatedAt":2`,
		`"tools":[{"name":"a","icons":[{"src":"a.png"}]}]`:       `"tools":["a"]`,
		`"tools":[{"name":"a","scopes":["x","y"]}]`:              `"tools":[{"name":"a","scopes":["y","x"]}]`,
		`"remotes":[{"url":"/a","name":"A","description":"A."}]`: `"remotes":[{"url":"https://ACME.example/a/","supportedProtocolVersions":["1"]}]`,
		`"auth":{"type":"Bearer","description":"A."}`:            `"authentication":{"type":"bearer","instructions":"B."}`,
		`"scopes":{"read":"Reads."}`:                             `"scopes":["read","read"]`,
		`"capabilities":{"logging":true}`:                        `"capabilities":{"logging":{},"note":"It logs."}`,
		`"resources":[{"uri":"a://b"}]`:                          `"resources":[{"uri":"a://c"}]`,
	} {
		was, is := server(t, acme(before)), server(t, acme(after))
		check(t, "digest of "+after, is.Digest(), was.Digest())
		check(t, "changes to "+after, card.Diff(was, is), card.Changes{})
	}
}

func TestExpandsBeyondTools(t *testing.T) {
	before := server(t, acme(`"tools":["a"],"scopes":["a"]`))
	for members, want := range map[string]bool{`"tools":["b"]`: false, `"tools":["b"],"scopes":["b"]`: true, `"scopes":["a"]`: true} {
		changes := card.Diff(before, server(t, acme(members)))
		check(t, members+" expands", changes.Expands(), true)
		check(t, members+" expands beyond tools", changes.ExpandsBeyondTools(), want)
	}
}

func TestUnexplainedDifferencesExpand(t *testing.T) {
	with := func(facts ...card.Fact) card.Surface { return card.Surface{Facts: facts} }
	check(t, "an unknown kind", card.Diff(with(), with(card.Fact{Kind: "future"})).Expands(), true)
	check(t, "a fact without its value",
		card.Diff(with(card.Fact{Kind: card.KindTool}), with(card.Fact{Kind: card.KindTool, Fingerprint: card.Fingerprint{1}})).Expands(), true)
}

// With work for each pair of repeats, these would not finish.
func TestManyRepeatsGiveFewSentences(t *testing.T) {
	for _, members := range []string{
		`"tools":[` + numbered(20_000, `{"name":"a","title":"old %d"}`) + `]`,
		`"remotes":[` + numbered(20_000, `{"url":"/mcp","region":"old %d"}`) + `]`,
		`"tools":[{"name":"a",` + numbered(20_000, `"%d":"old"`) + `}]`,
	} {
		changes := card.Diff(server(t, acme(members)), server(t, acme(strings.ReplaceAll(members, "old", "new"))))
		if !changes.Expands() || len(changes) > 50 {
			t.Errorf("%.40s…: %d changes, want a few that expand", members, len(changes))
		}
	}
}

func TestManyVersionsOfOnePackage(t *testing.T) {
	versions := func(major string) card.Surface {
		return server(t, acme(`"packages":[`+numbered(10_000, `"pkg:npm/a%d@1","pkg:npm/a@`+major+`.%d"`)+`]`))
	}
	changes := card.Diff(versions("1"), versions("2"))
	check(t, "changes", len(changes), 10_000)
	check(t, "other rules", slices.ContainsFunc(changes, func(c card.Change) bool { return c.Rule != "package.version_changed" }), false)
}
