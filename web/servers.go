package web

import (
	"cmp"
	"slices"
	"strconv"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust"
)

func catalogue(r *request) error {
	list, err := r.Registry.Servers.List(r.ctx, r.actor, v1.ServerFilter{
		Org: r.org, Query: r.query("q"), Decision: trust.Verdict(r.query("decision")),
		Signature: card.SignatureStatus(r.query("signature")), Transport: r.query("transport"),
	}, r.page())
	if err != nil {
		return err
	}
	return r.show(cataloguePage(r, list))
}

// surface is a server with the facts of the very version that it names.
type surface struct {
	v1.Server
	Facts card.Facts
}

func (r *request) surfaceOf(server v1.Server) (surface, error) {
	version, err := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, server.Digest.String())
	return surface{server, version.Facts}, err
}

type serverData struct {
	surface
	Versions v1.VersionList
	// Crawls is empty for those who may not see the origin's history.
	Crawls []v1.CrawlRecord
}

func serverDetail(r *request) error {
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	var data serverData
	if data.surface, err = r.surfaceOf(server); err != nil {
		return err
	}
	if data.Versions, err = r.Registry.Servers.Versions(r.ctx, r.actor, server.ID, r.page()); err != nil {
		return err
	}
	if r.curates() && server.OriginID != "" {
		history, err := r.Registry.Origins.History(r.ctx, r.actor, server.OriginID)
		if data.Crawls = firstOf(history.Crawls, glance); err != nil {
			return err
		}
	}
	return r.show(serverPage(r, data))
}

func versionDiff(r *request) error {
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	before, beforeErr := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, r.query("from"))
	after, afterErr := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, cmp.Or(r.query("to"), "latest"))
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	return r.show(diffPage(r, server, before.Version, after.Version, groupChanges(before.Diff(after), before.Facts, after.Facts)))
}

func (r *request) diffURL(serverID string, from, to int) string {
	return withQuery(r.at("/servers/"+serverID+"/diff"), "from", strconv.Itoa(from), "to", strconv.Itoa(to))
}

// factURL names a fact by its fingerprint, since its key can be of any length.
func (r *request) factURL(serverID string, digest card.Fingerprint, fact card.Fact) string {
	return withQuery(r.at("/servers/"+serverID+"/fact"), "version", digest.String(), "fact", fact.Fingerprint.String())
}

// factDetail shows every form of one subject in full.
func factDetail(r *request) error {
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	version, err := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, r.query("version"))
	if err != nil {
		return err
	}
	var wanted card.Fingerprint
	_ = wanted.UnmarshalText([]byte(r.query("fact"))) // one that cannot be read matches nothing
	i := slices.IndexFunc(version.Facts, func(f card.Fact) bool { return f.Fingerprint == wanted })
	if i < 0 {
		return &failure.Error{Kind: failure.NotFound, Message: "that version has no such fact"}
	}
	return r.show(factPage(r, server, version.Facts.About(version.Facts[i].Kind, version.Facts[i].Key)))
}

// toolsThat returns the tools that say they only read, or all the others.
func toolsThat(onlyRead bool, tools []card.ToolSummary) []card.ToolSummary {
	return slices.DeleteFunc(slices.Clone(tools), func(t card.ToolSummary) bool { return t.ReadOnly != onlyRead })
}

var authWords = map[string]string{
	card.AuthNone: "no sign-in", card.AuthOAuth: "OAuth", card.AuthBearer: "a bearer token", card.AuthAPIKey: "an API key", card.AuthOther: "sign-in of some kind",
}

// unfoldedTools is how many tools of a kind a page shows before it is asked for more.
const unfoldedTools = 25

// serverURL is empty for a publisher, who has no catalogue to read.
func (r *request) serverURL(s v1.Server) string {
	if r.org == "" && !r.Registry.Gate.Openness().Catalogue {
		return ""
	}
	return r.at("/servers/" + s.ID)
}

// nameOf returns the name of the server with an id, or any other id as it is.
func (r *request) nameOf(id string) string {
	if server, err := r.Registry.Servers.Get(r.actor, r.org, id); err == nil {
		return server.Name
	}
	return id
}
