package policy

import (
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// CEL knows the types in this file by their Go names, which a rule or its error may show.

// Judged is the variable server in a rule.
type Judged struct {
	Name       string     `cel:"name"`
	Version    string     `cel:"version"`
	Origin     string     `cel:"origin"`
	Endpoints  []Endpoint `cel:"endpoints"`
	Packages   []string   `cel:"packages"`
	Commands   []string   `cel:"commands"`
	Auth       []string   `cel:"auth"`
	Scopes     []string   `cel:"scopes"`
	Tools      []Tool     `cel:"tools"`
	ToolsKnown bool       `cel:"tools_known"`
	// Advisories are those of the release that is being judged.
	Advisories []Advisory `cel:"advisories"`
}

// Advisory is an item of server.advisories.
type Advisory struct {
	ID       string   `cel:"id"`
	Aliases  []string `cel:"aliases"`
	Summary  string   `cel:"summary"`
	Severity string   `cel:"severity"`
	Malware  bool     `cel:"malware"`
}

// Endpoint is an item of server.endpoints.
type Endpoint struct {
	URL string `cel:"url"`
	// Host is empty for a template.
	Host      string `cel:"host"`
	Domain    string `cel:"domain"`
	Transport string `cel:"transport"`
	Confirmed bool   `cel:"confirmed"`
}

// Tool is an item of server.tools.
type Tool struct {
	Name        string      `cel:"name"`
	Sources     []string    `cel:"sources"`
	Annotations Annotations `cel:"annotations"`
}

// Annotations are a tool's hints, with the protocol's defaults filled in.
type Annotations struct {
	ReadOnly    bool `cel:"readOnlyHint"`
	Destructive bool `cel:"destructiveHint"`
	Idempotent  bool `cel:"idempotentHint"`
	OpenWorld   bool `cel:"openWorldHint"`
}

// Signer is the variable signer in a rule: who signed the address that is being
// judged. All but its status is empty unless that is valid.
type Signer struct {
	Status       string `cel:"status"`
	Issuer       string `cel:"issuer"`
	Subject      string `cel:"subject"`
	Repository   string `cel:"repository"`
	RepositoryID string `cel:"repository_id"`
	OwnerID      string `cel:"owner_id"`
	Workflow     string `cel:"workflow"`
	Ref          string `cel:"ref"`
	Key          string `cel:"key"`
}

func serverOf(s trust.Subject) *Judged {
	server := &Judged{
		Name: s.Name, Version: s.Version, Origin: s.Origin, Packages: s.Packages, Commands: s.Commands,
		Auth: s.Auth, Scopes: s.AllScopes(), ToolsKnown: s.ToolsShown(),
	}
	for _, e := range s.Endpoints {
		pattern := e.Pattern()
		endpoint := Endpoint{URL: pattern.String(), Domain: pattern.Domain(), Transport: e.Transport, Confirmed: slices.Contains(s.Confirmed, pattern.String())}
		if address, concrete := pattern.Address(); concrete {
			endpoint.Host = address.Host
		}
		server.Endpoints = append(server.Endpoints, endpoint)
	}
	for _, tool := range card.JoinTools(s.Tools, s.Reported) {
		server.Tools = append(server.Tools, Tool{tool.Name, tool.Sources.Names(), Annotations{
			ReadOnly: tool.ReadOnly, Destructive: !tool.ReadOnly && !tool.Additive, Idempotent: tool.Idempotent, OpenWorld: !tool.ClosedWorld,
		}})
	}
	for _, a := range s.Advisories {
		server.Advisories = append(server.Advisories, Advisory{a.ID, a.Aliases, a.Summary, string(a.Severity), a.Malware})
	}
	return server
}

// maxNameBytes bounds the time of one step over a publisher's text.
const maxNameBytes = 4096

func (s *Judged) hasLongName() bool {
	long := func(name string) bool { return len(name) > maxNameBytes }
	return slices.ContainsFunc(slices.Concat(s.Packages, s.Scopes), long) || slices.ContainsFunc(s.Tools, func(t Tool) bool { return long(t.Name) })
}

func signerOf(s card.Signature) Signer {
	return Signer{
		Status: string(s.Status), Issuer: s.Issuer, Subject: s.Subject, Repository: s.Repository, RepositoryID: s.RepositoryID,
		OwnerID: s.OwnerID, Workflow: s.Workflow, Ref: s.Ref, Key: s.Key,
	}
}
