package review

import (
	"context"
	"slices"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/asked"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// Queue lists what waits for an organisation's admins, most wanted first.
func (r *Reviewer) Queue(ctx context.Context, actor access.Actor, org string, filter v1.QueueFilter, page paging.Page) (v1.Queue, error) {
	if err := r.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.Queue{}, err
	}
	tally, err := r.asked.All(ctx, org)
	if err != nil {
		return v1.Queue{}, err
	}
	all, err := r.waiting(ctx, org, tally)
	if err != nil {
		return v1.Queue{}, err
	}
	queue := v1.Queue{Counts: map[v1.QueueKind]int{}}
	for _, w := range all {
		queue.Counts[w.kind]++
	}
	all = slices.DeleteFunc(all, func(w waiting) bool { return filter.Kind != "" && w.kind != filter.Kind })
	if page.Cursor != "" {
		last, err := r.placeOf(actor, org, page.Cursor)
		if err != nil {
			return v1.Queue{}, err
		}
		all = slices.DeleteFunc(all, func(w waiting) bool { return compareWaiting(w, last) <= 0 })
	}
	slices.SortFunc(all, compareWaiting)
	all, queue.NextCursor = paging.Trim(all, page, waiting.cursor)
	for batch := range slices.Chunk(all, materialBatch) {
		items, err := r.items(ctx, org, batch, tally, filter.Brief)
		if err != nil {
			return v1.Queue{}, err
		}
		queue.Items = append(queue.Items, items...)
	}
	return queue, r.inventory.AddUsers(ctx, org, queue.Items)
}

// materialBatch is how many servers' material is in memory at once.
const materialBatch = 100

// waiting returns all that waits, in no order.
func (r *Reviewer) waiting(ctx context.Context, org string, tally *asked.Tally) (all []waiting, err error) {
	serverIDs, err := r.store.ServersWithPendingReports(ctx, org)
	if err != nil {
		return nil, err
	}
	reported := map[string]bool{}
	for _, id := range serverIDs {
		reported[id] = true
	}
	now := r.view.Now()
	err = r.view.Scan(ctx, now, 0, func(s *view.State, server *trust.Server) bool {
		if !server.VisibleTo(org) || !reported[server.ID] && !s.Catalog.IsShown(org, server) {
			return true
		}
		w := waiting{asked: tally.Claim(server), server: server, reported: reported[server.ID]}
		w.kind = queueKind(s, org, w, now)
		if w.kind != "" {
			all = append(all, w)
		}
		return true
	})
	for count := range tally.Unknown() {
		all = append(all, waiting{kind: v1.QueueWanted, asked: count})
	}
	return all, err
}

// queueKind says why a server waits, or "" if it does not.
func queueKind(s *view.State, org string, w waiting, now time.Time) v1.QueueKind {
	server, sought := w.server, w.asked.Count > 0 || w.reported
	baseline := server.Baseline(org)
	// An import can bring thousands of listings that nobody here has a use for.
	if baseline == nil && !sought && (server.Delisted || server.Source != "" && server.Source != trust.SourceAdmin) {
		return ""
	}
	switch decision := s.Catalog.WithoutHold().DecideServer(org, server, now); {
	case decision.Has(trust.ReasonRevoked), decision.Has(trust.ReasonRetired) && !sought:
		return ""
	case decision.Verdict == trust.Allow && w.reported:
		return v1.QueueReported
	case decision.Verdict == trust.Allow && w.asked.Unmet == "":
		return ""
	case server.Rejection(org) != nil && !w.reported:
		// A rejection leaves hosts the earlier approval, so the end of that is news.
		if decision.Has(trust.ReasonExpired) && baseline != nil && !baseline.Expired(server.Rejection(org).At) {
			return v1.QueueHeld
		}
		return ""
	case baseline == nil && decision.Verdict == trust.Deny && !sought:
		return "" // approving it would change nothing
	case baseline == nil:
		return v1.QueueNew
	case decision.Has(trust.ReasonExpanded):
		return v1.QueueGrown
	}
	return v1.QueueHeld
}

// items returns the review of each of a batch or, in brief, its summary.
func (r *Reviewer) items(ctx context.Context, org string, batch []waiting, tally *asked.Tally, brief bool) (items []v1.Review, err error) {
	needsMaterial := func(w waiting) bool { return w.server != nil && (w.reported || !brief) }
	var servers []*trust.Server
	for _, w := range batch {
		if needsMaterial(w) {
			servers = append(servers, w.server)
		}
	}
	var loaded []*material
	if len(servers) > 0 {
		loaded, err = load(ctx, r.store.Queries, org, servers...)
	}
	items = make([]v1.Review, len(batch))
	for i := 0; i < len(batch) && err == nil; i++ {
		var m *material
		if needsMaterial(batch[i]) {
			m, loaded = loaded[0], loaded[1:]
		}
		if m == nil || brief {
			items[i].QueueItem, err = r.summarize(org, batch[i], m)
		} else {
			items[i], err = r.build(m.usualDraft(r.view.Now()), tally)
		}
		// The page was selected and ordered by this kind, whatever has happened since.
		items[i].Kind = batch[i].kind
	}
	return items, err
}

// summarize needs the material only of a server with reported facts that wait.
func (r *Reviewer) summarize(org string, w waiting, m *material) (v1.QueueItem, error) {
	item := v1.QueueItem{Kind: w.kind, Asked: w.asked.Count, LastAskedAt: w.asked.LastAt}
	if w.server == nil {
		wanted, shape := asked.Wanted(w.asked.Subject)
		item.Wanted, item.Launch = &wanted, shape
		if pkg, err := launch.ParsePackage(wanted.Package); err == nil {
			item.Unpinned = pkg.HasReleases() && !pkg.Pinned()
		}
		return item, nil
	}
	if m != nil {
		pending := m.reports[store.ReportPending]
		item.Reported, item.ReportedChanges, w.reported = withIDs(pending), m.reportedChanges(pending).Brief(), len(pending) > 0
	}
	if baseline := w.server.Baseline(org); baseline != nil {
		item.ReviewedTools = baseline.Coverage.Reported
	}
	now := r.view.Now()
	err := r.view.Read(now, func(s *view.State) error {
		item.Server = new(browse.Describe(s, w.server, org, now))
		if item.Kind == "" {
			item.Kind = queueKind(s, org, w, now)
		}
		return nil
	})
	if err != nil {
		return item, err
	}
	brief := trust.Comparison{Changes: item.Server.Changes, MoreChanges: item.Server.MoreChanges}.Brief()
	item.Server.Changes, item.Server.MoreChanges = brief.Changes, brief.MoreChanges
	if item.Server.Decision == trust.Allow {
		item.Unmet = w.asked.Unmet
	}
	return item, nil
}
