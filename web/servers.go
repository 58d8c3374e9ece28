package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/trust"
)

func catalogue(r *request) error {
	filter := v1.ServerFilter{
		Org: r.org, Query: r.query("q"), Decision: trust.Verdict(r.query("decision")),
		Signature: card.SignatureStatus(r.query("signature")), Transport: r.query("transport"),
		// Whoever looks for a server by name wants to learn that it has gone.
		Delisted: r.query("q") != "", OnlyDelisted: r.query("state") == "delisted", Refused: r.query("state") == "refused",
	}
	filter.Delisted = filter.Delisted || filter.Refused
	list, err := r.Registry.Servers.List(r.ctx, r.actor, filter, r.page())
	if err != nil {
		return err
	}
	return r.show(cataloguePage(r, list))
}

// serverFacts is a server with the facts of the very version that it names.
type serverFacts struct {
	v1.Server
	Facts card.Facts
	// Decisions are those on its locators. A review leaves them out.
	Decisions map[trust.Locator]trust.Decision
}

func (s serverFacts) denies(locator trust.Locator) bool {
	return s.Decisions[locator].Verdict == trust.Deny
}

// toolStanding says whether hosts may use a tool, or gives "" for a server that has no approval.
func (s serverFacts) toolStanding(forms card.Facts) (string, tone) {
	if s.Approval == nil || s.Decisions == nil {
		return "", plain
	}
	allowed := 0
	for _, form := range forms {
		for _, decision := range s.Decisions {
			if decision.Allows(form) {
				allowed++
				break
			}
		}
	}
	switch allowed {
	case len(forms):
		return "allowed", good
	case 0:
		return "not allowed", bad
	}
	return "allowed only as it was approved", caution
}

// deniedParts returns the locators that are denied although the server as a whole does not say so.
func (s serverFacts) deniedParts() (denied []trust.Locator) {
	for locator := range s.Decisions {
		if s.Decision != trust.Deny && s.denies(locator) {
			denied = append(denied, locator)
		}
	}
	slices.SortFunc(denied, func(a, b trust.Locator) int { return cmp.Compare(a.String(), b.String()) })
	return denied
}

func (r *request) factsOf(server v1.Server) (card.Facts, error) {
	version, err := r.Registry.Servers.Version(r.ctx, r.actor, server.ID, server.Digest.String())
	return version.Facts, err
}

// factsWithReported returns a version's facts, and the reported tools that are approved.
func (r *request) factsWithReported(serverID, which string) (card.Facts, error) {
	version, err := r.Registry.Servers.Version(r.ctx, r.actor, serverID, which)
	if err != nil {
		return nil, err
	}
	reported, err := r.Registry.Servers.ReportedTools(r.ctx, r.actor, r.org, serverID)
	if len(reported) == 0 {
		return version.Facts, err
	}
	return card.Union(version.Facts, reported), err
}

type serverData struct {
	serverFacts
	Versions v1.VersionList
	// Crawls is empty for those who may not see the origin's history.
	Crawls []v1.CrawlRecord
}

func serverDetail(r *request) error {
	server, err := r.Registry.Servers.Get(r.actor, r.org, r.id())
	if err != nil {
		return err
	}
	data := serverData{serverFacts: serverFacts{Server: server}}
	if data.Facts, err = r.factsWithReported(server.ID, server.Digest.String()); err != nil {
		return err
	}
	if data.Decisions, err = r.Registry.Servers.Decisions(r.actor, r.org, server.ID); err != nil {
		return err
	}
	if len(data.ReportedTools) > 0 {
		data.Tools = data.Facts.Tools() // from the facts, since a ruling may have come between the two reads
	}
	if data.Versions, err = r.Registry.Servers.Versions(r.ctx, r.actor, server.ID, r.page()); err != nil {
		return err
	}
	if r.curates() && server.OriginID != "" {
		history, err := r.Registry.Origins.History(r.ctx, r.actor, server.OriginID)
		if err != nil {
			return err
		}
		data.Crawls = firstOf(history.Crawls, glance)
	}
	return r.show(serverPage(r, data))
}

type diffData struct {
	From, To v1.Version
	Tallies  []card.Tally
	Changes  []v1.ReviewChange
	tools    toolIndex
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
	changes := before.Diff(after)
	data := diffData{From: before.Version, To: after.Version, Tallies: changes.Tallies(), tools: toolIndex{}}
	for _, item := range explain.Changes(changes) {
		data.Changes = append(data.Changes, v1.ReviewChange{Item: item})
	}
	for _, tool := range after.Facts.Tools() {
		data.tools[tool.Name] = tool
	}
	return r.show(diffPage(r, server, data))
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
	facts, err := r.factsWithReported(server.ID, r.query("version"))
	if err != nil {
		return err
	}
	var wanted card.Fingerprint
	_ = wanted.UnmarshalText([]byte(r.query("fact"))) // one that cannot be read matches nothing
	i := slices.IndexFunc(facts, func(f card.Fact) bool { return f.Fingerprint == wanted })
	if i < 0 {
		return &failure.Error{Kind: failure.NotFound, Message: "that version has no such fact"}
	}
	return r.show(factPage(r, server, facts.About(facts[i].Kind, facts[i].Key)))
}

// toolsThat returns the tools that say they only read, or all the others.
func toolsThat(onlyRead bool, tools []card.ToolSummary) []card.ToolSummary {
	return slices.DeleteFunc(slices.Clone(tools), func(t card.ToolSummary) bool { return t.ReadOnly != onlyRead })
}

// descriptionOf returns every description that the sources give a subject. A card
// must not be able to cover the one that the live server sends.
func descriptionOf(forms card.Facts) string {
	var all []string
	for _, fact := range forms {
		var described struct {
			Description string `json:"description"`
		}
		if json.Unmarshal(fact.Value, &described) == nil && described.Description != "" {
			all = append(all, described.Description)
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "\n\n")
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

// serverOf finds a server to name it by. If there is none, the id is the name.
func (r *request) serverOf(id string) v1.Server {
	if server, err := r.Registry.Servers.Get(r.actor, r.org, id); err == nil {
		return server
	}
	return v1.Server{ID: id, Summary: card.Summary{Name: id}}
}
