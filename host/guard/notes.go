package guard

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/trust"
)

const (
	// maxNoted bounds the memory and the reports that a server can cost us.
	maxNoted = 2 * card.MaxEntries
	// maxReportBytes is the size at which a report is sent and another begun.
	maxReportBytes = 1 << 20
	// maxLoggedNames bounds a line of the log.
	maxLoggedNames = 50
)

// noteEntries logs and reports the definitions that are not approved.
func (r *reporter) noteEntries(list *list, definitions []definition, permit host.Permit) {
	var (
		names  []string
		facts  []card.Fact
		report trust.HostReport
		size   int
	)
	flush := func() {
		r.log.Warn(hid(permit)+" what is not approved in this form", "kind", list.Kind, "count", len(facts), "names", strings.Join(names, ", "))
		r.send(report, size, facts...)
		names, facts, report, size = nil, nil, trust.HostReport{}, 0
	}
	malformed := 0
	for _, d := range definitions {
		switch {
		case permit.Enforced().AllowsFacts(d.Fact) || !r.isNew(d.Fact):
		case d.Kind == "":
			malformed++
		default:
			// The copy frees the rest of the message while the report waits.
			entries := report.List(list.Kind)
			*entries, facts, size = append(*entries, bytes.Clone(d.raw)), append(facts, d.Fact), size+len(d.raw)
			if len(names) < maxLoggedNames {
				names = append(names, card.Quote(d.Key))
			}
		}
		if size >= maxReportBytes {
			flush()
		}
	}
	if len(facts) > 0 {
		flush()
	}
	if malformed > 0 {
		r.log.Warn(hid(permit)+" a malformed or ambiguous definition", "kind", list.Kind, "count", malformed)
	}
}

func (r *reporter) noteInstructions(fact card.Fact, text string, permit host.Permit) {
	if r.isNew(fact) {
		r.log.Warn(hid(permit) + " the server's instructions, which are not approved in this form")
		r.send(trust.HostReport{Instructions: text}, len(text), fact)
	}
}

func (r *reporter) noteResources(permit host.Permit) {
	if fact := trust.ResourcesFact(); r.isNew(fact) {
		r.log.Warn(hid(permit) + " the server's resources, which are not approved")
		r.send(trust.HostReport{Resources: true}, 0, fact)
	}
}

// noteApp takes an app as [card.App] gives it, and all the access that it asks for.
func (r *reporter) noteApp(uri string, app []byte, access card.Facts, permit host.Permit) {
	var news []card.Fact
	for _, fact := range access {
		if !permit.Enforced().AllowsFacts(fact) && r.isNew(fact) {
			news = append(news, fact)
		}
	}
	if len(news) > 0 {
		r.log.Warn(hid(permit)+" an app that asks for domains or permissions that are not approved", "uri", card.Quote(uri))
		var report trust.HostReport
		report.Apps = append(report.Apps, app)
		r.send(report, len(app), news...)
	}
}

// hid is the verb for what the guard did with something unapproved.
func hid(permit host.Permit) string {
	if permit.Monitored {
		return "would hide"
	}
	return "hid"
}

// send reports some facts. If there is no room for that, they count as new again.
func (r *reporter) send(report trust.HostReport, size int, facts ...card.Fact) {
	if r.report(report, size) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, fact := range facts {
		delete(r.noted, noteOf(fact))
	}
}

// isNew reports whether a fact has not been noted, and notes it.
func (r *reporter) isNew(fact card.Fact) bool {
	note := noteOf(fact)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.noted[note] || len(r.noted) >= maxNoted {
		return false
	}
	r.noted[note] = true
	return true
}

// noteOf has the same size for every fact, however long its key is.
func noteOf(fact card.Fact) [sha256.Size]byte {
	return sha256.Sum256(slices.Concat(fact.Fingerprint[:], []byte(fact.Kind), []byte{' '}, []byte(fact.Key)))
}
