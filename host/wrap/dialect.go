package wrap

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust/hosts"
)

// dialect is how a host differs from others in what wrapping touches.
type dialect struct {
	envKey, headersKey string
	// argvInCommand means that command is a list, and there is no args.
	argvInCommand bool
	// localType is the type of an entry with a command. remoteType, if set, is that of any with a URL.
	localType, remoteType string
	// signIn are its own spellings of the settings for OAuth.
	signIn []setting
	// redirectURI is the one that its users' OAuth clients are registered with, if the guard can receive it.
	redirectURI string
	// readsOtherwiseInEnv reports whether the words of a command, or a URL, would change if they were moved to env.
	readsOtherwiseInEnv func(words []string, env *config.Node) bool
}

// setting is a member of an entry that a flag of the guard's stands for.
type setting struct {
	// section is the member of the entry that it is in, if any.
	section, key string
	flag         string
	kind         config.Kind
}

var (
	clientID     = setting{"oauth", "clientId", "--client-id", config.Text}
	clientSecret = setting{"oauth", "clientSecret", "--client-secret", config.Text}
	callbackPort = setting{"oauth", "callbackPort", "--callback-port", config.Other}
	redirectURI  = setting{"oauth", "redirectUri", "--redirect-uri", config.Text}
	scopes       = setting{"oauth", "scopes", "--scopes", config.Array}

	// usualSignIn is read in every host's entries, after the host's own spellings.
	usualSignIn = []setting{clientID, clientSecret, callbackPort, redirectURI, scopes, {"oauth", "issuer", "--client-issuer", config.Text}}
)

func dialectOf(e config.Entry) dialect {
	d := dialect{envKey: "env", headersKey: "headers", localType: "stdio"}
	switch {
	case len(e.Path) > 1 && e.Path[0] == "mcp" && (len(e.Path) == 2 || e.Host.ID == "opencode"):
		d.envKey, d.argvInCommand, d.localType, d.remoteType = "environment", true, "local", "remote"
		d.signIn = []setting{{"oauth", "scope", "--scopes", config.Text}}
		d.redirectURI = "http://127.0.0.1:19876/mcp/oauth/callback"
	case slices.Contains(e.Path, "mcp_servers"): // Codex's
		d.headersKey = "http_headers"
		d.signIn = []setting{
			{"", "scopes", "--scopes", config.Array},
			{"oauth", "client_id", "--client-id", config.Text},
			{"oauth", "callback_port", "--callback-port", config.Other},
			{"", bearerKey, "--bearer-env", config.Text},
			{"", envHeadersKey, "--optional-header-env", config.Object},
		}
	case e.Host.ID == "claude-code":
		d.signIn, d.redirectURI = []setting{{"oauth", "scopes", "--scopes", config.Text}}, "http://localhost/callback"
	case e.Host.ID == "gemini":
		d.redirectURI, d.readsOtherwiseInEnv = "http://localhost/oauth/callback", geminiExpandsAgain
	case e.Host.ID == "copilot":
		d.readsOtherwiseInEnv = usesOwnVariable
		d.signIn = []setting{{"", "oauthClientId", "--client-id", config.Text}}
	case e.Host.ID == "vscode":
		d.readsOtherwiseInEnv = startsAtHome
	case e.Host.ID == "cursor":
		d.readsOtherwiseInEnv = startsAtHome
		d.signIn = []setting{
			{"auth", "CLIENT_ID", "--client-id", config.Text},
			{"auth", "CLIENT_SECRET", "--client-secret", config.Text},
			{"auth", "scopes", "--scopes", config.Array},
		}
	case e.Host.ID == "kiro":
		d.signIn = []setting{{"", "oauthScopes", "--scopes", config.Array}, {"oauth", "oauthScopes", "--scopes", config.Array}}
		d.readsOtherwiseInEnv = func(words []string, _ *config.Node) bool { return strings.Contains(strings.Join(words, " "), "${") }
	}
	d.signIn = append(d.signIn, usualSignIn...)
	return d
}

func (d dialect) commandMembers(argv launch.Command) []*config.Node {
	switch {
	case d.argvInCommand:
		return []*config.Node{list("command", argv)}
	case len(argv) == 1:
		return []*config.Node{text("command", argv[0])}
	}
	return []*config.Node{text("command", argv[0]), list("args", argv[1:])}
}

// startsAtHome is for the hosts that put the user's home in place of ~ in a command, and not in env.
func startsAtHome(words []string, _ *config.Node) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return word == "~" || strings.HasPrefix(word, "~/") || strings.HasPrefix(word, `~\`)
	})
}

// usesOwnVariable is for Copilot CLI, which fills in an entry's own variables in its args, and
// not in its env. A bridge fills them in by itself.
func usesOwnVariable(words []string, env *config.Node) bool {
	isOwn := func(match []string) bool { return env.Get(match[1]).Kind != config.Null }
	return slices.ContainsFunc(dollarSign.FindAllStringSubmatch(strings.Join(words, " "), -1), isOwn) &&
		launch.Read(launch.Command(words).WithBareNames(launch.AnyPath)).Kind != launch.KindBridge
}

// dollarSign has the name of the variable that follows, if one does.
var dollarSign = regexp.MustCompile(`\\\$|\$\{?(\w*)`)

// geminiExpandsAgain looks for a dollar sign that is not meant for Gemini CLI. That fills in
// the variables that are set, everywhere, but in env it goes on to empty those that are not,
// which a shell or a bridge was to fill in.
func geminiExpandsAgain(words []string, env *config.Node) bool {
	for i, word := range words {
		for _, match := range dollarSign.FindAllStringSubmatch(ofExtension.ReplaceAllString(word, ""), -1) {
			name, inScript := match[1], i > 0 && shellOption.MatchString(words[i-1])
			if match[0] != "$" && (inScript || !capitals.MatchString(name) || env.Get(name).Kind != config.Null) {
				return true
			}
		}
	}
	return false
}

var (
	ofExtension = regexp.MustCompile(`\$\{(extensionPath|workspacePath|pathSeparator|/)\}`)
	shellOption = regexp.MustCompile(`^-[a-z]*c$`)
	capitals    = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
)

// beyondTheGuard are the keys that ask a host for something which the guard does not do.
var beyondTheGuard = map[string]string{
	"headersHelper":       "runs a program for its headers",
	"http_headers_helper": "runs a program for its headers",
	"authProviderType":    "has the host sign in with its own credentials",
	"oauthGrantType":      "chooses another way to sign in",
	"oauth_resource":      "names another resource to sign in to",
	"bearer_token":        "is not read by Codex",
	"sandboxEnabled":      "would keep the guard from the registry",
	"tcp":                 "is a transport that the guard does not speak",

	"experimental_environment": "may start it on another machine",
	"environment_id":           "may start it on another machine",
}

func (e entry) checkKeys() error {
	if strings.HasSuffix(filepath.Base(e.document.File.Path), "devcontainer.json") {
		return errors.New("it runs in a container, which may have no guard")
	}
	for _, member := range e.Node.Members() {
		usual := slices.Contains([]string{"local", "dynamic_discovery", "authorization_code"}, member.Text)
		if why := beyondTheGuard[member.Key]; why != "" && !member.IsEmpty() && !usual {
			return fmt.Errorf("its %s %s", member.Key, why)
		}
	}
	return nil
}

// spellingFor returns how the entry's host is told of a remote server. It has no fields if the host cannot be.
func (e entry) spellingFor(transport string) hosts.Spelling {
	if e.remoteType != "" || e.Host.Transports == nil {
		spelling := hosts.Spelling{Type: e.remoteType, Fields: []string{"url"}}
		if e.remoteType == "" && e.Node.Get("type").Kind == config.Text {
			spelling.Type = typeNames[transport][0]
		}
		return spelling
	}
	return e.Host.Transports[transport]
}
