package wrap

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/oauth"
	"github.com/carded-mcp/carded/trust/hosts"
)

// Codex names the variables that hold headers, and passes a command only those in env_vars.
const bearerKey, envHeadersKey, passedKey = "bearer_token_env_var", "env_http_headers", "env_vars"

var (
	typeKeys  = []string{"type", "transport", "transportType"}
	typeNames = map[string][]string{
		card.TransportStreamable: {"http", "streamable-http", "streamableHttp", "streamable_http", "remote"},
		card.TransportSSE:        {"sse"},
	}
)

// urlFields returns those that are set, in the host's order.
func (e entry) urlFields() []string {
	return slices.DeleteFunc(slices.Clone(e.Host.URLFields), func(field string) bool { return e.Node.Get(field).IsEmpty() })
}

func (e entry) planRemote(p *plan) error {
	fields := e.urlFields()
	if len(fields) == 0 {
		return errors.New("it has no URL or command that the host reads")
	}
	url := e.Node.Get(fields[0])
	differs := func(field string) bool { return !sameValue(e.Node.Get(field), url) }
	if url.Kind != config.Text || !e.Host.FirstURLWins && slices.ContainsFunc(fields, differs) {
		return errors.New("its URL is not one string")
	}
	p.pivot, p.target.Endpoint = fields[0], card.Endpoint{URL: url.Text, Transport: card.TransportStreamable}
	p.remove = slices.DeleteFunc(slices.Concat(e.Host.URLFields, []string{e.headersKey}), func(key string) bool { return key == p.pivot })
	return cmp.Or(e.checkOwnVariables(), e.moveTransport(p), e.moveHeaders(p), e.moveSignIn(p))
}

func (e entry) moveTransport(p *plan) error {
	for _, key := range typeKeys {
		switch kind := e.Node.Get(key); {
		case kind.Kind == config.Null:
			continue
		case slices.Contains(typeNames[card.TransportSSE], kind.Text):
			p.target.Endpoint.Transport = card.TransportSSE
		case !slices.Contains(typeNames[card.TransportStreamable], kind.Text):
			return fmt.Errorf("its %s is not one that the guard speaks to a URL", key)
		}
		p.set = append(p.set, text(key, e.localType))
	}
	return nil
}

func (e entry) moveHeaders(p *plan) error {
	headers := e.Node.Get(e.headersKey)
	if headers.Kind != config.Object && !headers.IsEmpty() {
		return errors.New("its headers are not listed by name")
	}
	for _, header := range headers.Members() {
		if header.Kind != config.Text || !httpguts.ValidHeaderFieldName(header.Key) || !httpguts.ValidHeaderFieldValue(header.Text) {
			return errors.New("it has a header that HTTP cannot carry")
		}
		p.target.Headers = append(p.target.Headers, header.Key+": "+header.Text)
	}
	return nil
}

// moveSignIn turns the settings for OAuth, and Codex's variables for headers, into the guard's.
func (e entry) moveSignIn(p *plan) error {
	for _, member := range e.Node.Members() {
		section, settings := "", []*config.Node{member}
		if member.Key == "oauth" || member.Key == "auth" {
			if member.Kind != config.Object && !member.IsEmpty() && !member.IsBool("true") {
				return fmt.Errorf("the guard has nothing like its %s", member.Key)
			}
			section, settings, p.remove = member.Key, member.Members(), append(p.remove, member.Key)
		}
		for _, n := range settings {
			if err := e.moveSetting(p, section, n); err != nil {
				return err
			}
		}
	}
	moved := object("", p.setEnv...)
	if !moved.Get(hosts.GuardVariable("--client-id")).IsEmpty() && moved.Get(hosts.GuardVariable("--redirect-uri")).IsEmpty() {
		if e.redirectURI != "" {
			p.setEnv = append(p.setEnv, text(hosts.GuardVariable("--redirect-uri"), e.redirectURI))
		} else {
			p.note = "Its OAuth client must allow the guard's redirect URI, http://127.0.0.1:PORT/callback."
		}
		if e.Host.ID == "claude-code" && moved.Get(hosts.GuardVariable("--client-secret")).IsEmpty() {
			p.note = "If Claude Code keeps a secret for its OAuth client, give that to the guard in CARDED_GUARD_CLIENT_SECRET."
		}
	}
	passed, _ := stringsIn(e.Node.Get(envHeadersKey), config.Object)
	if bearer := e.Node.Get(bearerKey).Text; bearer != "" {
		passed = append(passed, bearer)
	}
	if len(passed) > 0 {
		p.set = append(p.set, list(passedKey, slices.Compact(slices.Sorted(slices.Values(passed)))))
	}
	return nil
}

func (e entry) moveSetting(p *plan, section string, n *config.Node) error {
	known := slices.IndexFunc(e.signIn, func(s setting) bool { return s.section == section && s.key == n.Key })
	if known < 0 {
		if section == "" || n.IsEmpty() || n.Key == "enabled" {
			return nil
		}
		return fmt.Errorf("the guard has nothing like its %s.%s", section, card.Printable(n.Key))
	}
	if section == "" {
		p.remove = append(p.remove, n.Key)
	}
	flag, value := e.signIn[known].flag, e.flagValue(n)
	name := hosts.GuardVariable(flag)
	if value == "" {
		return nil
	}
	if !isValueOf(flag, value) || !object("", p.setEnv...).Get(name).IsEmpty() {
		return fmt.Errorf("the guard cannot use its %s", n.Key)
	}
	p.setEnv = append(p.setEnv, text(name, value))
	return nil
}

func isValueOf(flag, value string) bool {
	switch flag {
	case "--callback-port":
		_, err := strconv.ParseUint(value, 10, 16)
		return err == nil
	case "--redirect-uri":
		return oauth.CheckRedirectURI(value) == nil
	}
	return true
}

// flagValue writes a setting as the guard takes it.
func (e entry) flagValue(n *config.Node) string {
	var parts []string
	switch n.Kind {
	case config.Other:
		return string(e.document.Data[n.Start:n.End])
	case config.Array:
		parts, _ = stringsIn(n, config.Array)
		return strings.Join(parts, " ")
	case config.Object:
		for _, member := range n.Children {
			parts = append(parts, member.Key+"="+member.Text)
		}
		return strings.Join(parts, ",")
	default:
		return n.Text
	}
}

// member is the reverse of [entry.flagValue].
func (s setting) member(value string) *config.Node {
	switch s.kind {
	case config.Array:
		return list(s.key, strings.Fields(value))
	case config.Object:
		n := object(s.key)
		for pair := range strings.SplitSeq(value, ",") {
			name, variable, _ := strings.Cut(pair, "=")
			n.Children = append(n.Children, text(name, variable))
		}
		return n
	default:
		return &config.Node{Kind: s.kind, Key: s.key, Text: value}
	}
}

// undoRemote gives the host its URL back. Where the host could not do what the guard was
// told to, the guard stays, with the server in its arguments.
func (e entry) undoRemote(r rewrite, target hosts.Target) rewrite {
	spelling := e.spellingFor(target.Endpoint.Transport)
	settings, variables := e.signInMembers()
	if len(spelling.Fields) == 0 || e.getenv(hosts.GuardVariable("--header-env")) != "" {
		argv := append(slices.Clone(e.argv), target.Endpoint.URL)
		for _, header := range target.Headers {
			argv = append(argv, "--header", header)
		}
		r.set = e.commandMembers(argv)
		return r
	}
	for _, field := range spelling.Fields {
		r.set = append(r.set, text(field, target.Endpoint.URL))
	}
	for _, key := range typeKeys {
		if e.Node.Get(key).Kind == config.Text || key == "type" && spelling.Type != "" {
			r.set = append(r.set, text(key, cmp.Or(spelling.Type, typeNames[target.Endpoint.Transport][0])))
		}
	}
	headers := object(e.headersKey)
	for _, header := range target.Headers {
		name, value, _ := strings.Cut(header, ":")
		headers.Children = append(headers.Children, text(name, strings.TrimPrefix(value, " ")))
	}
	if len(target.Headers) > 0 {
		r.set = append(r.set, headers)
	}
	r.set, r.remove, r.removeEnv = append(r.set, settings...), []string{"args", passedKey}, append(r.removeEnv, variables...)
	if e.headersKey == "http_headers" { // Codex refuses a URL with an env
		r.remove, r.removeEnv = append(r.remove, "cwd"), e.envNames(func(string) bool { return true })
	}
	return r
}

// signInMembers returns what the guard's variables stand for, and their names.
func (e entry) signInMembers() (members []*config.Node, variables []string) {
	top := object("")
	for _, s := range e.signIn {
		name := hosts.GuardVariable(s.flag)
		value := e.getenv(name)
		if value == "" || slices.Contains(variables, name) || !isValueOf(s.flag, value) {
			continue
		}
		if variables = append(variables, name); s == redirectURI && value == e.redirectURI {
			continue
		}
		section := top
		if s.section != "" {
			if top.Get(s.section).Kind == config.Null {
				top.Children = append(top.Children, object(s.section))
				if e.Host.ID == "gemini" {
					top.Get(s.section).Children = []*config.Node{{Kind: config.Boolean, Key: "enabled", Text: "true"}}
				}
			}
			section = top.Get(s.section)
		}
		section.Children = append(section.Children, s.member(value))
	}
	return top.Children, variables
}
