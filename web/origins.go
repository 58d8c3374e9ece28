package web

import (
	"cmp"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/secret"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/ingest"
	"github.com/carded-mcp/carded/trust"
)

// addForm asks for the real address if the queue, which links here, has only a part of it.
func addForm(r *request) error {
	if r.outcome == nil && (trust.Locator{Endpoint: r.query("target")}).HasHiddenPart() {
		r.outcome = alert(secret.ErrHiddenPart.Error())
	}
	return r.show(addPage(r))
}

// add takes whatever an admin would paste: a URL or domain, a package URL, or a command.
func add(r *request) error {
	report, err := addTarget(r, r.field("target"))
	if err != nil {
		return err
	}
	command, _ := launch.ParseCommand(r.field("target")) // what is no command has no secret in one
	return r.show(foundPage(r, report, r.field("kind") == "local" && launch.HasSecret(command)))
}

func addTarget(r *request, target string) (v1.CrawlReport, error) {
	var local v1.LocalServerRequest
	switch {
	case strings.HasPrefix(target, "pkg:"):
		local.Package = target
	case r.field("kind") == "local":
		command, err := launch.ParseCommand(target)
		if err != nil {
			return v1.CrawlReport{}, invalid(err.Error())
		}
		local.Command = command
	default:
		owner := r.org
		if r.field("shared") != "" {
			owner = ""
		}
		origin, err := r.Registry.Origins.Add(r.ctx, r.actor, owner, target)
		if err != nil {
			return v1.CrawlReport{}, err
		}
		return r.Registry.Origins.Crawl(r.ctx, r.actor, origin.ID)
	}
	server, err := r.Registry.Packages.Add(r.ctx, r.actor, r.org, local)
	return v1.CrawlReport{Servers: []v1.Server{server}}, err
}

func origins(r *request) error {
	list, err := r.Registry.Origins.List(r.ctx, r.actor, r.org, r.query("failing") != "", r.page())
	if err != nil {
		return err
	}
	return r.show(originsPage(r, list))
}

type originData struct {
	v1.OriginHistory
	Servers []v1.Server
	// Findings is nil until the site has been checked.
	Findings []ingest.Finding
	// Revocations are its publisher's own, and only that is shown them here.
	Revocations v1.RevocationList
}

func (r *request) origin(id string) (data originData, err error) {
	if data.OriginHistory, err = r.Registry.Origins.History(r.ctx, r.actor, id); err != nil {
		return data, err
	}
	if data.Servers, err = r.Registry.Origins.Servers(r.ctx, r.actor, r.org, id); err != nil || !r.publishes() {
		return data, err
	}
	page := r.page()
	page.NewestFirst = true
	data.Revocations, err = r.Registry.Revocations.List(r.ctx, r.actor, "", true, page)
	return data, err
}

func (r *request) publishes() bool { return r.actor.Role == v1.Publisher }

func originDetail(r *request) error {
	data, err := r.origin(r.id())
	if err != nil {
		return err
	}
	if data.Owner != "" && data.Owner != r.org { // only there do its links and buttons work
		r.org = data.Owner
		return r.redirect(r.at("/origins/" + data.ID))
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
func (r *request) lint(actor access.Actor, originID string) ([]ingest.Finding, error) {
	found, err := r.Registry.Origins.Lint(r.ctx, actor, originID)
	if err != nil {
		return nil, err
	}
	return append([]ingest.Finding{}, found...), nil
}

func crawlOrigin(r *request) error {
	report, err := r.Registry.Origins.Crawl(r.ctx, r.actor, r.id())
	notice := "crawled"
	switch {
	case err != nil:
		return err
	case report.Failed || report.CredentialFailed:
		notice = "crawl-failed"
	case len(report.Problems) > 0:
		notice = "crawl-has-problems"
	}
	return r.done("/origins/"+r.id(), notice)
}

func withdrawOrigin(r *request) error {
	data, err := r.origin(r.id())
	if err != nil {
		return err
	}
	if !r.confirmed() {
		return r.ask(question{
			Title:       "Withdraw " + data.URL + "?",
			Consequence: "It is no longer crawled, and its servers are delisted for " + cmp.Or(data.Owner, "every organisation") + ". " + v1.DelistedMeans + " Any credential is deleted. Its history stays, and adding it again takes it up.",
			Button:      "Withdraw the origin", NoteLabel: whyInPrivate,
		}.affecting(data.Servers...))
	}
	if _, err := r.Registry.Origins.Withdraw(r.ctx, r.actor, data.ID, r.field("note")); err != nil {
		return err
	}
	return r.done("/origins/"+data.ID, "withdrawn")
}
