package model_test

import (
	"maps"
	"slices"

	"github.com/carded-mcp/carded/trust"
)

// archive is a backup, and what the model was when it was made.
type archive struct {
	path          string
	world         *world
	revocationIDs map[revocation]string
}

func (tr *trial) backUp() {
	if len(tr.servers) > 0 {
		tr.tell("a backup is made")
		tr.archive = &archive{tr.registry.Backup(), tr.clone(), maps.Clone(tr.revocationIDs)}
	}
}

func (tr *trial) restore() {
	if tr.archive == nil {
		return
	}
	lost := pick(tr, "nothing", "nothing", "the database", "the journal", "both")
	tr.tell("the backup is restored, with %s lost", lost)
	if lost == "the database" || lost == "both" {
		tr.registry.LoseDatabase()
	}
	if lost == "the journal" || lost == "both" {
		tr.registry.LoseJournal()
	}
	tr.registry.Restore(tr.archive.path)
	tr.registry = tr.registry.Replica()
	for _, te := range tr.tenants {
		tr.connect(te)
	}

	later := tr.world
	tr.world = tr.archive.world.clone()
	for _, r := range tr.revocations {
		tr.revocationIDs[r] = tr.archive.revocationIDs[r]
	}
	if lost == "both" {
		tr.releaseHold()
	} else {
		tr.carryOver(later, tr.locators())
		tr.checkOutdated(later)
	}
	tr.archive = nil
	for _, s := range tr.servers {
		if s.site != "" { // as the scheduler would
			tr.crawlAgain(s)
		}
	}
}

// checkOutdated wants no server to be allowed on facts that the registry knew to be old.
func (tr *trial) checkOutdated(later *world) {
	hasChanged := func(s *server) bool { return s.current().surface() != later.server(s.id).current().surface() }
	for _, org := range orgs {
		for _, locator := range tr.locators() {
			want := tr.decide(org, locator)
			if got := tr.ask(org, locator); got.Enforced() == trust.Allow && (want.verdict != allow || slices.ContainsFunc(want.listings, hasChanged)) {
				tr.errorf("before any crawl, %s is allowed %s", org, locator)
			}
		}
	}
}

// releaseHold wants nothing to be allowed before it does so.
func (tr *trial) releaseHold() {
	for _, org := range orgs {
		old := tr.tenants[org].mirror
		tr.must(old.Refresh(tr.t.Context()))
		for _, locator := range tr.locators() {
			if tr.ask(org, locator).Verdict == trust.Allow || old.Decide(questionAbout(locator)).Verdict == trust.Allow {
				tr.errorf("on hold, %s is allowed %s", org, locator)
			}
		}
		tr.checkExports(org, func(string) bool { return false })
	}
	_, err := tr.registry.ReleaseHold(tr.t.Context(), "nothing was revoked")
	tr.must(err)
	for _, te := range tr.tenants {
		tr.openMirror(te) // the old one rightly keeps the revocations that the registry has lost
	}
}
