package reviewer

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// seenFlags name servers, and say what of them the admin has seen. With no flag
// each server is shown and the admin is asked.
type seenFlags struct {
	Servers  []string `arg:"" optional:"" name:"server" help:"A server's id, name or endpoint."`
	Digest   []string `group:"What you reviewed" xor:"seen" placeholder:"DIGEST" help:"Each server's digest, whole or as its first 12 hex digits. It covers no reported facts."`
	Reported []string `group:"What you reviewed" xor:"facts" placeholder:"ID" help:"A fact that hosts reported, by the id that show gives. Repeatable."`
	From     string   `group:"What you reviewed" xor:"seen,facts" placeholder:"FILE" help:"Saved output of queue --json or show --json: the servers that you name, or else all in it."`
	Yes      bool     `group:"What you reviewed" xor:"seen" short:"y" help:"Do not ask: take whatever is current, with the reported facts that wait."`
}

// A candidate is a server as it is now, with what a verdict on it is bound to.
// The registry refuses the verdict if the two differ.
type candidate struct {
	v1.Review
	seen v1.Reviewed
}

// fetchReview returns a server with all that waits on it.
func fetchReview(ctx context.Context, f *remote.Flags, serverID string) (v1.Review, error) {
	return getInOrg[v1.Review](ctx, f, serverPath(serverID, "/review"), nil)
}

func serverPath(id, rest string) string { return "/servers/" + url.PathEscape(id) + rest }

func (f *seenFlags) asks() bool { return len(f.Digest) == 0 && f.From == "" && !f.Yes }

// single reports whether the command is about one server, whatever a file holds.
func (f *seenFlags) single() bool { return len(f.Servers) == 1 }

// candidates resolves everything before anything is done, so that a mistyped
// name or digest leaves no work half done.
func (f *seenFlags) candidates(ctx context.Context, client *remote.Flags, out *terminal.Printer) ([]candidate, error) {
	var ids []string
	for _, reference := range f.Servers {
		id, err := client.ServerID(ctx, reference)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", withoutQuery(reference), err)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	switch {
	case f.From != "":
		return savedCandidates(ctx, client, f.From, ids)
	case len(ids) == 0:
		return nil, errors.New("name a server, or a saved queue with --from")
	}
	all := make([]candidate, len(ids))
	for i, id := range ids {
		item, err := fetchReview(ctx, client, id)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
		all[i] = candidate{item, item.Reviewed}
		switch digest := item.Server.Digest; {
		case f.asks() && !out.Interactive():
			return nil, fmt.Errorf("say what you reviewed with --digest (that of %s is now %s) or --from, or go ahead unseen with --yes", id, digest.Short())
		case len(f.Digest) > 0 && !namesFingerprint(f.Digest, digest):
			return nil, fmt.Errorf("the server's digest is now %s: see what changed with `carded show %s`", digest.Short(), id)
		}
	}
	if len(f.Digest) == 0 && len(f.Reported) == 0 {
		return all, nil
	}
	return all, bindReported(all, f.Reported)
}

// withoutQuery keeps a credential in a URL out of an error.
func withoutQuery(reference string) string {
	if pattern, err := card.ParsePattern(reference); err == nil {
		return pattern.WithoutQuery()
	}
	return reference
}

// bindReported binds the candidates to the named reported facts and no others.
func bindReported(all []candidate, names []string) error {
	var kept []card.Fingerprint
	for i := range all {
		c := &all[i]
		c.seen.Reported = nil
		for _, fact := range slices.Concat(c.Reported, c.Refused) {
			if namesFingerprint(names, fact.ID) {
				c.seen.Reported = append(c.seen.Reported, fact.ID)
			}
		}
		kept = append(kept, c.seen.Reported...)
	}
	for _, name := range names {
		if !slices.ContainsFunc(kept, func(id card.Fingerprint) bool { return namesFingerprint([]string{name}, id) }) {
			return fmt.Errorf("no reported fact %s waits for review; `carded show` lists those that do", card.Quote(name))
		}
	}
	return nil
}

func namesFingerprint(names []string, f card.Fingerprint) bool {
	return slices.Contains(names, f.String()) || slices.Contains(names, f.Short())
}

// covered returns the reported facts that a verdict would settle.
func (c candidate) covered() []v1.ReportedFact {
	return slices.DeleteFunc(slices.Concat(c.Reported, c.Refused), func(f v1.ReportedFact) bool { return !slices.Contains(c.seen.Reported, f.ID) })
}

// confirm shows a candidate and asks, unless a flag has said what was seen.
func (f *seenFlags) confirm(ctx context.Context, out *terminal.Printer, c candidate, question string, remarks ...string) error {
	if !f.asks() {
		return nil
	}
	dialogue := out.Dialogue()
	printItem(dialogue, c.Review)
	dialogue.Linef("")
	dialogue.Lines("", remarks)
	answer, err := out.Ask(ctx, question+" [y/N]")
	if err == nil && !terminal.IsYes(answer) {
		return errDeclined
	}
	return err
}
