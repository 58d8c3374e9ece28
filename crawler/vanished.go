package crawler

import (
	"context"
	"slices"
)

func (d *document) hasVanished() bool { return d.vanished }

// lookForMovedCard asks for the documents that this crawl skipped because they were
// absent lately, since a card that vanished may now be one of them.
func (c *crawl) lookForMovedCard(ctx context.Context, docs []*document) {
	var skipped []*document
	for _, doc := range docs {
		if doc.Body == nil && !doc.failed && doc.seenAt.Before(c.Now) {
			doc.urgent = true
			skipped = append(skipped, doc)
		}
	}
	c.round(ctx, skipped, c.load)
	c.follow(ctx, skipped)
}

// recallVanished judges those of the documents that have vanished, and returns
// the ones that it brought back from memory.
//
// A site on which everything is gone is more often broken than retired, so its
// facts are kept until they go stale. A loss is believed
// only if the site has just given us something else that we use, and never while
// a pointer still promises the document.
func (c *crawl) recallVanished(docs []*document) (recalled []*document) {
	if !slices.ContainsFunc(docs, (*document).hasVanished) {
		return nil
	}
	working := map[string]bool{}
	for _, doc := range c.order {
		if doc.role != rolePage && !doc.failed && !isSilent(doc.Reading) && doc.seenAt.Equal(c.Now) {
			working[siteOf(doc.URL)] = true
		}
	}
	for _, doc := range docs {
		if doc.vanished && (doc.role.isPromised() || !working[siteOf(doc.URL)]) {
			c.fill(doc, c.remember(doc.URL, c.recall(doc.URL).outdated()))
			c.problem(ProblemCardGone, doc.URL, "the document is gone or describes no server, so its last known facts stand, and age")
			recalled = append(recalled, doc)
		}
		doc.vanished = false
	}
	return recalled
}
