package web

import (
	"net/url"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

type link struct {
	Label, Href string
	Current     bool
}

// navigation returns groups of the links that the actor has a use for.
func (r *request) navigation() [][]link {
	org := r.homeOrg
	base, path := orgPrefix+url.PathEscape(org), r.http.Request().URL.Path
	if strings.HasSuffix(path, "/review") {
		path = base + "/queue" // a review lies below its server, and belongs to the queue
	}
	to := func(label, href string) link {
		return link{label, href, path == href || href != base && strings.HasPrefix(path, href+"/")}
	}
	general := []link{to("Publish a server", "/publish"), to("API reference", "/reference")}
	if len(r.organizations()) > 1 {
		for i := range general {
			general[i].Href = withQuery(general[i].Href, "org", org)
		}
	}
	switch {
	case org != "" && r.actor.CanCurate(org):
		return [][]link{
			{to("Overview", base), to("Review", base+"/queue"), to("Catalogue", base+"/servers"), to("Origins", base+"/origins"), to("Inventory", base+"/inventory")},
			{to("Policy", base+"/policy"), to("Revocations", base+"/revocations"), to("Audit trail", base+"/audit")},
			{to("Connect a host", base+"/connect"), to("Devices", base+"/devices"), to("Tokens", base+"/tokens"), to("Webhooks", base+"/webhooks")},
			general,
		}
	case org != "":
		return [][]link{{to("Catalogue", base+"/servers"), to("Revocations", base+"/revocations"), to("Connect a host", base+"/connect")}, general}
	}
	var own []link
	if r.actor.Role == v1.Publisher {
		own = append(own, to("Your origin", publicBase+"/origins/"+r.actor.OriginID))
	}
	if r.Registry.Gate.Openness().Catalogue {
		own = append(own, to("Catalogue", publicBase+"/servers"))
	}
	return [][]link{append(own, general...)}
}

// organizations returns those that the person can open.
func (r *request) organizations() []string {
	if len(r.actors) == 0 || r.actors[0].Role != v1.Operator {
		return paging.Map(r.actors, func(actor access.Actor) string { return actor.Org })
	}
	list, _ := r.Registry.Accounts.Organizations(r.actors[0]) // without them the page is still of use
	return paging.Map(list.Organizations, func(org v1.Organization) string { return org.Name })
}

// chooseOrg settles which organisation the person is in: that of the page or, on a page of
// none, the one that they came from.
func (r *request) chooseOrg() {
	if len(r.actors) == 0 {
		return
	}
	own := r.organizations()
	r.actor, r.homeOrg = r.actors[0], r.actors[0].Org
	for _, org := range []string{r.org, r.query("org"), r.sessions.LastOrg(r.http), r.actor.Org, trust.DefaultOrg} {
		if i := slices.Index(own, org); org != "" && i >= 0 {
			r.homeOrg = org
			if r.actor.Role != v1.Operator {
				r.actor = r.actors[i]
			}
			return
		}
	}
}

// otherOrganizations returns where the person can switch to.
func (r *request) otherOrganizations() (links []link) {
	for _, org := range r.organizations() {
		if org != r.homeOrg {
			links = append(links, link{Label: org, Href: orgPrefix + org})
		}
	}
	return links
}
