package hosts

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// entry is a server that a user adds: a URL, or else a command with variables.
type entry struct {
	name, url    string
	command, env []string
}

// realHost drives one host through its own command line.
type realHost struct {
	program, format string
	// installedAt is the program's path in node_modules, and exportFile where it reads its list.
	installedAt, exportFile string
	// add returns the arguments after `mcp add`.
	add func(entry) []string
	// usable connects to every entry, and returns the names of those that work, with all that it said.
	usable func(*testing.T, *machine) (names []string, said string)
}

func each(flag string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}

func addLocal(e entry) []string {
	return slices.Concat([]string{e.name}, each("--env", e.env), []string{"--"}, e.command)
}

func addAny(e entry) []string {
	if e.url != "" {
		return []string{"--transport", "http", e.name, e.url}
	}
	return addLocal(e)
}

var realHosts = []realHost{{
	program: "claude", format: "claude-code", exportFile: "/etc/claude-code/managed-settings.json",
	installedAt: "@anthropic-ai/claude-code-linux-*/claude",
	add:         func(e entry) []string { return append([]string{"--scope", "user"}, addAny(e)...) },
	usable: func(t *testing.T, m *machine) ([]string, string) {
		said := m.run(t, nil, "claude", "mcp", "list")
		return matches(`(?m)^([\w-]+): .* - . Connected$`, said), said
	},
}, {
	program: "codex", format: "codex", exportFile: "/etc/codex/requirements.toml",
	installedAt: "@openai/codex-linux-*/vendor/*/bin/codex",
	add: func(e entry) []string {
		if e.url != "" {
			return []string{e.name, "--url", e.url}
		}
		return addLocal(e)
	},
	usable: usableInCodex,
}, {
	program: "gemini", format: "gemini", exportFile: "/etc/gemini-cli/settings.json",
	installedAt: ".bin/gemini",
	add: func(e entry) []string {
		return append([]string{"--scope", "user"}, slices.DeleteFunc(addAny(e), func(arg string) bool { return arg == "--" })...)
	},
	usable: func(t *testing.T, m *machine) ([]string, string) {
		said := m.run(t, []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, "gemini", "mcp", "list")
		return matches(`(?m)^✓ ([\w-]+): .* - Connected$`, said), said
	},
}, {
	program: "copilot", format: "copilot", exportFile: "/etc/github-copilot/managed-settings.json",
	installedAt: "@github/copilot-linux-*/copilot",
	add:         addAny,
	usable:      usableInCopilot,
}}

func matches(pattern, text string) (names []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// usableInCodex asks the server behind Codex's own interface for each entry's tools.
func usableInCodex(t *testing.T, m *machine) (names []string, said string) {
	cmd := m.command(t, nil, "codex", "app-server")
	in, err := cmd.StdinPipe()
	noError(t, err)
	out, err := cmd.StdoutPipe()
	noError(t, err)
	noError(t, cmd.Start())
	defer cmd.Wait() //nolint:errcheck // only its answer counts
	defer in.Close()
	_, err = io.WriteString(in, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"mcpServerStatus/list","params":{}}
`)
	noError(t, err)
	for lines := bufio.NewReader(out); ; {
		line, err := lines.ReadString('\n')
		noError(t, err)
		var answer struct {
			ID     int `json:"id"`
			Result struct {
				Data []struct {
					Name  string                    `json:"name"`
					Tools map[string]jsontext.Value `json:"tools"`
				} `json:"data"`
			} `json:"result"`
		}
		noError(t, json.Unmarshal([]byte(line), &answer))
		for _, server := range answer.Result.Data {
			if server.Tools[toolName] != nil {
				names = append(names, server.Name)
			}
		}
		if answer.ID == 2 {
			return names, line
		}
	}
}

// usableInCopilot starts a session, and sees which tools the model is offered.
func usableInCopilot(t *testing.T, m *machine) ([]string, string) {
	// Until a server has answered, Copilot offers the tools that it had the last time.
	noError(t, os.RemoveAll(filepath.Join(m.home, ".cache/copilot/mcp-tools")))
	var first sync.Once
	asked := make(chan []byte, 1)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/chat/completions") {
			body, _ := io.ReadAll(r.Body) // a part offers fewer tools, which fails the test
			first.Do(func() { asked <- body })
		}
		http.Error(w, "{}", http.StatusBadRequest)
	}))
	defer model.Close()
	env := []string{"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=" + model.URL + "/v1", "COPILOT_MODEL=none"}
	said, err := m.command(t, env, "copilot", "--prompt", "Hello.").CombinedOutput()
	if len(asked) == 0 {
		t.Fatalf("Copilot asked no model: %v\n%s", err, said)
	}
	return matches(`"name": ?"([\w-]+)-`+toolName+`"`, string(<-asked)), string(said)
}
