package web

import (
	"net/url"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
)

type link struct {
	Label, Href string
	Current     bool
}

// navigation returns groups of the links that the actor has a use for.
func (r *request) navigation() [][]link {
	org := r.homeOrg()
	base, path := orgPrefix+url.PathEscape(org), r.http.Request().URL.Path
	if strings.HasSuffix(path, "/review") {
		path = base + "/queue" // a review lies below its server, and belongs to the queue
	}
	to := func(label, href string) link {
		return link{label, href, path == href || href != base && strings.HasPrefix(path, href+"/")}
	}
	general := []link{to("Publish a server", "/publish"), to("API reference", "/reference")}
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

// otherOrganizations returns where an operator can switch to.
func (r *request) otherOrganizations() (links []link) {
	if r.actor.Role != v1.Operator {
		return nil
	}
	list, _ := r.Registry.Accounts.Organizations(r.actor) // without them the page is still of use
	for _, org := range list.Organizations {
		if org.Name != r.homeOrg() {
			links = append(links, link{Label: org.Name, Href: orgPrefix + org.Name})
		}
	}
	return links
}
