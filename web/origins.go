package web

import (
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry"
)

func addForm(r *request) error { return r.show(addPage(r, "")) }

// add takes whatever an admin would paste: a URL or domain, a package URL, or a command.
func add(r *request) error {
	report, err := addTarget(r, r.field("target"))
	if refusal, ok := mistake(err); ok {
		return r.showWith(refusal.Kind.HTTPStatus(), addPage(r, refusal.Message))
	} else if err != nil {
		return err
	}
	return r.show(foundPage(r, report))
}

func addTarget(r *request, target string) (registry.Report, error) {
	var local registry.LocalServerRequest
	switch {
	case strings.HasPrefix(target, "pkg:"):
		local.Package = target
	case r.field("kind") == "local":
		command, err := card.ParseCommand(target)
		if err != nil {
			return registry.Report{}, invalid(err.Error())
		}
		local.Command = command
	default:
		owner := r.org
		if r.field("shared") != "" {
			owner = ""
		}
		origin, err := r.Registry.AddOrigin(r.ctx, r.actor, owner, target)
		if err != nil {
			return registry.Report{}, err
		}
		return r.Registry.Crawl(r.ctx, r.actor, origin.ID)
	}
	server, err := r.Registry.AddLocalServer(r.ctx, r.actor, r.org, local)
	return registry.Report{Servers: []registry.Server{server}}, err
}

func origins(r *request) error {
	list, err := r.Registry.Origins(r.ctx, r.actor, r.query("failing") != "", r.page())
	if err != nil {
		return err
	}
	return r.show(originsPage(r, list))
}

type originData struct {
	registry.OriginHistory
	Servers []registry.Server
	// Findings is nil until the site has been checked.
	Findings []registry.Finding
}

func (r *request) origin(id string) (data originData, err error) {
	if data.OriginHistory, err = r.Registry.History(r.ctx, r.actor, id); err != nil {
		return data, err
	}
	data.Servers, err = r.Registry.OriginServers(r.ctx, r.actor, r.org, id)
	return data, err
}

func originDetail(r *request) error {
	data, err := r.origin(r.id())
	if err != nil {
		return err
	}
	return r.show(originPage(r, data))
}

func lintOrigin(r *request) error {
	data, err := r.origin(r.id())
	if err == nil {
		data.Findings, err = r.lint(r.actor, r.id())
	}
	if err != nil {
		return err
	}
	return r.show(originPage(r, data))
}

// lint returns nil only with an error, so that a page can say that all is well.
func (r *request) lint(actor registry.Actor, originID string) ([]registry.Finding, error) {
	found, err := r.Registry.Lint(r.ctx, actor, originID)
	if err != nil {
		return nil, err
	}
	return append([]registry.Finding{}, found...), nil
}

func crawlOrigin(r *request) error {
	if _, err := r.Registry.Crawl(r.ctx, r.actor, r.id()); err != nil {
		return err
	}
	return r.done("/origins/"+r.id(), "crawled")
}

func withdrawOrigin(r *request) error {
	data, err := r.origin(r.id())
	if err != nil {
		return err
	}
	if !r.confirmed() {
		whom := "every organisation"
		if data.Owner != "" {
			whom = data.Owner
		}
		return r.ask(question{
			Title:       "Withdraw " + data.URL + "?",
			Consequence: "It is no longer crawled, and its servers are no longer allowed for " + whom + ". Its history stays, and adding it again takes it up.",
			Button:      "Withdraw the origin", NoteLabel: "Why", Affected: firstOf(data.Servers, pageSize), Total: len(data.Servers), Back: r.at("/origins/" + data.ID),
		})
	}
	if _, err := r.Registry.Withdraw(r.ctx, r.actor, data.ID, r.field("note")); err != nil {
		return err
	}
	return r.done("/origins/"+data.ID, "withdrawn")
}
