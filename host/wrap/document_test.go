package wrap

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/carded-mcp/carded/host/config"
)

var testGuard = Guard{Program: "/opt/carded", Registry: "https://carded.example"}

const claudeFile, codexFile, geminiFile = ".mcp.json", ".codex/config.toml", ".gemini/settings.json"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(name string, data []byte) *config.Document { return must(config.Named(name).Parse(data)) }

// meaning reads a file with parsers that know nothing of offsets.
func meaning(name string, data []byte) (value map[string]any) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if strings.HasSuffix(name, ".toml") {
		return must(value, toml.Unmarshal(data, &value))
	}
	return must(value, json.Unmarshal(must(hujson.Standardize(slices.Clone(data))), &value))
}

// roundTrip checks what holds for every file, and returns its text when wrapped, and when unwrapped with no history.
func roundTrip(t *testing.T, name string, data []byte) (first revision, unwrapped []byte) {
	t.Helper()
	first, err := (Options{Guard: testGuard}).wrap(parse(name, data), history{})
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, data, first.data)
	}
	if again := must((Options{Guard: testGuard}).wrap(parse(name, first.data), first.history)); !bytes.Equal(again.data, first.data) {
		t.Fatalf("a second run made\n%s\nof\n%s", again.data, first.data)
	}
	moved := must(Options{Guard: Guard{Program: `C:\new place\carded.exe`}}.wrap(parse(name, first.data), first.history))
	for _, r := range []revision{first, moved} {
		if undone := must(undo(parse(name, r.data), r.history)); !bytes.Equal(undone.data, data) {
			t.Fatalf("undoing gave\n%s\nfor\n%s\nby way of\n%s", undone.data, data, r.data)
		}
	}
	plain, err := undo(parse(name, first.data), history{})
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, first.data, plain.data)
	}
	return first, plain.data
}

func TestEntries(t *testing.T) {
	const guard = `"command":"/opt/carded","args":["guard"]`
	for _, c := range []struct{ name, file, entry, want string }{
		{"an empty argument and the host's variables", claudeFile, `{"command":"a","args":["","${X:-d}"],"env":{"K":"v"}}`,
			`{` + guard + `,"env":{"K":"v","CARDED_HOST":"claude-code","CARDED_TARGET":"command:3","CARDED_TARGET_1":"a","CARDED_TARGET_2":"","CARDED_TARGET_3":"${X:-d}"}}`},
		{"words that a host could take for a variable's name", claudeFile, `{"command":"a","args":["API_KEY","literal:b"]}`,
			`{` + guard + `,"env":{"CARDED_HOST":"claude-code","CARDED_TARGET":"command:3","CARDED_TARGET_1":"a","CARDED_TARGET_2":"literal:API_KEY","CARDED_TARGET_3":"literal:literal:b"}}`},
		{"headers and OAuth", claudeFile, `{"type":"sse","url":"${U}","headers":{"X-K":"a, ${K}"},"oauth":{"clientId":"c","callbackPort":8080,"scopes":"a b"}}`,
			`{"type":"stdio",` + guard + `,"env":{"CARDED_HOST":"claude-code","CARDED_TARGET":"sse:2","CARDED_TARGET_1":"${U}","CARDED_TARGET_2":"X-K: a, ${K}",
			"CARDED_GUARD_CLIENT_ID":"c","CARDED_GUARD_CALLBACK_PORT":"8080","CARDED_GUARD_SCOPES":"a b","CARDED_GUARD_REDIRECT_URI":"http://localhost/callback"}}`},
		{"Gemini's OAuth", geminiFile, `{"httpUrl":"https://a.example","trust":true,"oauth":{"enabled":true,"clientId":"c","clientSecret":"$S","scopes":["a"],"redirectUri":"http://localhost:7777/cb"}}`,
			`{"trust":true,` + guard + `,"env":{"CARDED_HOST":"gemini","CARDED_TARGET":"http:1","CARDED_TARGET_1":"https://a.example",
			"CARDED_GUARD_CLIENT_ID":"c","CARDED_GUARD_CLIENT_SECRET":"$S","CARDED_GUARD_SCOPES":"a","CARDED_GUARD_REDIRECT_URI":"http://localhost:7777/cb"}}`},
		{"Cursor's OAuth", ".cursor/mcp.json", `{"url":"https://a.example","auth":{"CLIENT_ID":"c","scopes":["a","b"]}}`,
			`{` + guard + `,"env":{"CARDED_HOST":"cursor","CARDED_TARGET":"http:1","CARDED_TARGET_1":"https://a.example","CARDED_GUARD_CLIENT_ID":"c","CARDED_GUARD_SCOPES":"a b"}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			data := inFile(c.entry)
			r, unwrapped := roundTrip(t, c.file, data)
			wantMeaning(t, c.file, r.data, inFile(c.want))
			wantMeaning(t, c.file, unwrapped, data)
		})
	}
}

func inFile(entry string) []byte { return []byte(`{"mcpServers":{"s":` + entry + `}}`) }

func wantMeaning(t *testing.T, name string, got, want []byte) {
	t.Helper()
	if !reflect.DeepEqual(meaning(name, got), meaning(name, want)) {
		t.Fatalf("got\n%s\nwant the same as\n%s", got, want)
	}
}

func TestCodexPassesTheVariablesOfHeaders(t *testing.T) {
	data := []byte("[mcp_servers.s]\nurl = 'https://a.example'\nbearer_token_env_var = 'T'\nscopes = ['a']\n[mcp_servers.s.env_http_headers]\nX-A = 'A'\n")
	r, unwrapped := roundTrip(t, codexFile, data)
	wantMeaning(t, codexFile, unwrapped, data)
	wantMeaning(t, codexFile, r.data, []byte(`[mcp_servers.s]
		command = "/opt/carded"
		args = ["guard"]
		env_vars = ["A", "T"]
		[mcp_servers.s.env]
		CARDED_HOST = "codex"
		CARDED_TARGET = "http:1"
		CARDED_TARGET_1 = "https://a.example"
		CARDED_GUARD_BEARER_ENV = "T"
		CARDED_GUARD_SCOPES = "a"
		CARDED_GUARD_OPTIONAL_HEADER_ENV = "X-A=A"`))
}

func TestAGuardWithArgumentsIsConverted(t *testing.T) {
	const target = `"CARDED_HOST":"claude-code","CARDED_TARGET":"http:2","CARDED_TARGET_1":"https://a.example","CARDED_TARGET_2":"A: b","CARDED_GUARD_MONITOR":"true"`
	for env, want := range map[string]string{
		`"CARDED_URL":"https://carded.example/","CARDED_TOKEN":"t","K":"v"`: `"K":"v",` + target,
		`"K":"v","CARDED_TOKEN":"t","CARDED_TARGET_9":"stale"`:              `"K":"v",` + target,
		`"CARDED_TOKEN":"t"`: target,
		`"CARDED_URL":"https://other.example","CARDED_TOKEN":"t"`: `"CARDED_URL":"https://other.example","CARDED_TOKEN":"t",` + target,
	} {
		r, _ := roundTrip(t, claudeFile, inFile(`{"command":"carded","args":["guard","--monitor","https://a.example","--header","A: b"],"env":{`+env+`}}`))
		wantMeaning(t, claudeFile, r.data, inFile(`{"command":"/opt/carded","args":["guard"],"env":{`+want+`}}`))
	}
}

func TestWhatCannotBeWrappedIsLeftAlone(t *testing.T) {
	for _, c := range []struct{ file, entry, why string }{
		{claudeFile, `{"type":"http","url":"https://a.example","headersHelper":"hush"}`, "headersHelper"},
		{claudeFile, `{"type":"ws","url":"wss://a.example"}`, "type"},
		{claudeFile, `{"url":"https://a.example","command":"a"}`, "both"},
		{claudeFile, `{"url":"hush"}`, "URL cannot be read"},
		{claudeFile, `{"url":"https://a.example","headers":{"A":"hush\n"}}`, "header"},
		{claudeFile, `{"url":"https://a.example","oauth":{"authServerMetadataUrl":"hush"}}`, "oauth.authServerMetadataUrl"},
		{claudeFile, `{"url":"https://a.example","oauth":{"redirectUri":"https://hush.example"}}`, "redirectUri"},
		{claudeFile, `{"command":"npx -y hush"}`, "whole line"},
		{claudeFile, `{"command":"a","args":[1]}`, "list of strings"},
		{claudeFile, `{"command":"a","args":["hush\u0000"]}`, "character"},
		{claudeFile, `{"command":"a","command":"b"}`, "twice"},
		{claudeFile, `{"command":"a","env":{"carded_token":"hush"}}`, "carded_token"},
		{claudeFile, `{"command":"env","args":["A=b","carded","guard","--","a"]}`, "another program"},
		{claudeFile, `{"command":"carded","args":["guard","--hush","--","a"]}`, "arguments"},
		{claudeFile, `"hush"`, "no URL or command"},
		{geminiFile, `{"httpUrl":"https://a.example","authProviderType":"google_credentials"}`, "authProviderType"},
		{geminiFile, `{"command":"sh","args":["-c","X=1; a $X"]}`, "differently"},
		{geminiFile, `{"command":"a","args":["hush$word"]}`, "differently"},
		{geminiFile, `{"command":"mcp-remote","args":["https://a.example","--header","A:${H}"],"env":{"H":"hush"}}`, "differently"},
		{".kiro/settings/mcp.json", `{"command":"a","args":["${X}"]}`, "differently"},
		{".github/mcp.json", `{"command":"a","args":["${X}"],"env":{"X":"hush"}}`, "differently"},
		{".cursor/mcp.json", `{"command":"~/bin/a"}`, "differently"},
	} {
		data := inFile(c.entry)
		r := must((Options{Guard: testGuard}).wrap(parse(c.file, data), history{}))
		if s := r.servers[0]; !bytes.Equal(r.data, data) || s.Outcome != Failed || !strings.Contains(s.Note, c.why) || strings.Contains(s.Note, "hush") {
			t.Errorf("%s: got %+v, want it left alone for %q", c.entry, s, c.why)
		}
	}
}

func TestUndoKeepsLaterEdits(t *testing.T) {
	const before = "[mcp_servers.a]\ncommand = 'a' # one\n[mcp_servers.b]\ncommand = 'b'\n[mcp_servers.b.env]\nK = 'v'\n"
	r := must((Options{Guard: testGuard}).wrap(parse(codexFile, []byte(before)), history{}))
	edited := slices.Concat([]byte("model = 'm'\n"), r.data, []byte("NEW = 'n'\n[mcp_servers.c]\ncommand = 'c'\n"))
	r = must((Options{Guard: testGuard}).wrap(parse(codexFile, edited), r.history))
	want := "model = 'm'\n" + strings.Replace(before, "'b'", `"b"`, 1) + "NEW = 'n'\n[mcp_servers.c]\ncommand = 'c'\n"
	if got := must(undo(parse(codexFile, r.data), r.history)); string(got.data) != want {
		t.Errorf("got\n%s\nwant\n%s", got.data, want)
	}
}

// writer writes the same servers in one of many spellings.
type writer struct {
	*rand.Rand
	comments int
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) word() string {
	return w.pick("a", "", "b c", `"q"`, `C:\d\`, "${X}", "// no", "# no", "é😀", "/* no */", "it's", "x = [1, {", "\t\x7f")
}

func (w *writer) comment(mark string) string {
	if w.IntN(5) > 0 {
		return ""
	}
	w.comments++
	return fmt.Sprintf(` %s note%d, "'}`, mark, w.comments)
}

func (w *writer) servers(headersKey string) *config.Node {
	servers := object("")
	for i := range 1 + w.IntN(3) {
		e, extra := object(w.pick("s", "a.b", "é ")+fmt.Sprint(i), text("note", w.word())), "env"
		if w.IntN(2) == 0 {
			e.Children, extra = append(e.Children, text("url", "https://a.example/mcp")), headersKey
			if headersKey == "headers" {
				e.Children = append(e.Children, text("type", w.pick("http", "sse")))
			}
		} else if e.Children = append(e.Children, text("command", "npx")); w.IntN(4) > 0 {
			e.Children = append(e.Children, list("args", []string{w.word(), w.word()}))
		}
		if n := w.IntN(3); n > 0 {
			e.Children = append(e.Children, object(extra, []*config.Node{text("A", "${X} y"), text("B", `"z"`)}[:n]...))
		}
		w.Shuffle(len(e.Children), func(i, j int) { e.Children[i], e.Children[j] = e.Children[j], e.Children[i] })
		servers.Children = append(servers.Children, e)
	}
	return servers
}

func (w *writer) json(n *config.Node, indent string) string {
	if n.Kind == config.Text {
		return quote(n.Text)
	}
	lines, brackets := w.IntN(3) > 0, "[]"
	if n.Kind == config.Object {
		brackets = "{}"
	}
	var out strings.Builder
	for i, child := range n.Children {
		if lines {
			out.WriteString(w.comment("//") + "\n" + indent + "\t")
		}
		if n.Kind == config.Object {
			out.WriteString(quote(child.Key) + w.pick(":", ": ", " : "))
		}
		out.WriteString(w.json(child, indent+"\t"))
		if comment := w.comment("/*"); comment != "" {
			out.WriteString(comment + "*/")
		}
		if i < len(n.Children)-1 || w.IntN(5) == 0 {
			out.WriteString(",")
		}
	}
	if lines {
		out.WriteString(w.comment("//") + "\n" + indent)
	}
	return brackets[:1] + out.String() + brackets[1:]
}

func (w *writer) key(prefix, key string) string {
	if key = w.pick(source{toml: true}.writeKey(key), "'"+key+"'"); prefix == "" {
		return key
	}
	return prefix + w.pick(".", " . ") + key
}

// pairs writes a member as one pair, or an object as dotted keys.
func (w *writer) pairs(prefix string, n *config.Node, inline bool) (pairs []string) {
	key := w.key(prefix, n.Key)
	if n.Kind != config.Object || w.IntN(2) == 0 {
		return []string{key + w.pick(" = ", "=") + w.toml(n, inline)}
	}
	for _, member := range n.Children {
		pairs = append(pairs, w.pairs(key, member, inline)...)
	}
	return pairs
}

func (w *writer) toml(n *config.Node, inline bool) string {
	var items []string
	for _, child := range n.Children {
		switch {
		case n.Kind == config.Object:
			items = append(items, w.pairs("", child, true)...)
		case !inline && w.IntN(2) == 0:
			items = append(items, w.comment("#")+"\n  "+w.toml(child, inline))
		default:
			items = append(items, w.toml(child, inline))
		}
	}
	switch {
	case n.Kind == config.Object:
		return "{ " + strings.Join(items, ", ") + " }"
	case n.Kind == config.Array:
		return "[" + strings.Join(items, ",") + "]"
	case strings.ContainsAny(n.Text, "'\x7f"):
		return quote(n.Text)
	}
	return w.pick(quote(n.Text), "'"+n.Text+"'", "'''\n"+n.Text+"'''", `""`+quote(n.Text)+`""`)
}

// section writes a table's members, some of them under headers of their own.
func (w *writer) section(path string, n *config.Node) string {
	var below, lines []string
	for _, member := range n.Children {
		if key := w.key(path, member.Key); member.Kind == config.Object && w.IntN(3) > 0 {
			below = append(below, w.pick("", "\n")+"["+key+"]"+w.comment("#")+"\n"+w.section(key, member))
		} else {
			lines = append(lines, w.pairs("", member, false)...)
		}
	}
	w.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for i, line := range lines {
		lines[i] = w.pick("", "  ") + line + w.comment("#") + "\n"
	}
	return strings.Join(append(lines, below...), "")
}

func (w *writer) file() (name string, data []byte) {
	var content string
	if name = w.pick(claudeFile, codexFile); name == codexFile {
		content = w.section("", object("", object("mcp_servers", w.servers("http_headers").Children...)))
	} else {
		content = w.json(object("", object("mcpServers", w.servers("headers").Children...)), "") + "\n"
	}
	content = strings.TrimSuffix(content, w.pick("", "\n"))
	return name, []byte(w.pick("", byteOrderMark) + strings.ReplaceAll(content, "\n", w.pick("\n", "\r\n")))
}

func TestEverySpelling(t *testing.T) {
	notes := regexp.MustCompile(`note\d+,`)
	for seed := range uint64(3000) {
		w := &writer{Rand: rand.New(rand.NewPCG(seed, 0))}
		name, data := w.file()
		r, unwrapped := roundTrip(t, name, data)
		if slices.ContainsFunc(r.servers, func(s Server) bool { return s.Outcome != Wrapped }) {
			t.Fatalf("seed %d: got %+v for\n%s", seed, r.servers, data)
		}
		meaning(name, r.data)
		wantMeaning(t, name, unwrapped, data)
		for _, got := range [][]byte{r.data, unwrapped} {
			crlf := bytes.Count(got, []byte("\r\n"))
			if len(notes.FindAll(got, -1)) != w.comments || crlf > 0 && crlf != bytes.Count(got, []byte("\n")) {
				t.Fatalf("seed %d: a comment or line end was lost in\n%s\nfrom\n%s", seed, got, data)
			}
		}
	}
}

func FuzzWrap(f *testing.F) {
	for seed := range uint64(20) {
		name, data := (&writer{Rand: rand.New(rand.NewPCG(seed, 1))}).file()
		f.Add(name == codexFile, data)
	}
	f.Fuzz(func(t *testing.T, isTOML bool, data []byte) {
		name := map[bool]string{true: codexFile, false: claudeFile}[isTOML]
		d, err := config.Named(name).Parse(data)
		if err != nil || d.Recoded {
			return
		}
		if _, err := (Options{Guard: testGuard}).wrap(d, history{}); err == nil && len(wrappedIn(d)) == 0 {
			roundTrip(t, name, data)
		}
	})
}
