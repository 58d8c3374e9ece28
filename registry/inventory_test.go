package registry_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/registry/inventory"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// wrongClock is the time on every device in these tests.
var wrongClock = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

func sendSightings(c registrytest.Client, machine string, files []card.Fingerprint, seen ...v1.Seen) v1.SightingReceipt {
	return registrytest.Post[v1.SightingReceipt](c, c.OrgPath("/sightings"), v1.SightingReport{Machine: machine, User: "user", SentAt: wrongClock, Seen: seen, Files: files})
}

func guardSaw(use trust.Use, state v1.SightingState, run string) v1.Seen {
	return v1.Seen{Use: use, Host: "codex", State: state, Guarded: true, Run: run}
}

func sightingsOf(c registrytest.Client, query string) []v1.Sighting {
	return registrytest.Get[v1.SightingList](c, c.OrgPath("/inventory?"+query)).Sightings
}

func releaseUse(version string) trust.Use {
	return trust.Use{Locator: trust.Locator{Package: "pkg:npm/files@" + version}}
}

func outcomesOf(c registrytest.Client, r trust.Revocation) string {
	var all []string
	for _, d := range registrytest.Get[v1.Exposure](c, c.OrgPath("/revocations/"+r.ID+"/devices")).Devices {
		all = append(all, d.Device+" "+string(d.Outcome))
	}
	return strings.Join(all, ", ")
}

func TestARevocationSaysWhatBecameOfEachDevice(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	host, bad, file := r.As(v1.Host, r.Org), releaseUse("2.0.0"), card.Fingerprint{1}
	running := guardSaw(bad, v1.SightingRunning, "a")
	sendSightings(host, "before", nil, guardSaw(bad, v1.SightingStopped, "a"), running) // in the wrong order
	sendSightings(host, "cut", nil, running)
	sendSightings(host, "half", nil, running, guardSaw(bad, v1.SightingRunning, "b"))
	sendSightings(host, "since", nil, running)
	sendSightings(host, "other-release", nil, guardSaw(releaseUse("1.0.0"), v1.SightingRunning, "a"))
	sendSightings(host, "refused", nil, guardSaw(bad, v1.SightingRefused, "a"))
	for _, machine := range []string{"bare", "mended"} {
		sendSightings(host, machine, nil, v1.Seen{Use: bad, State: v1.SightingConfigured, File: file})
	}
	sendSightings(host, "monitored", nil, v1.Seen{Use: bad, State: v1.SightingConfigured, Monitored: true, File: file})
	r.Advance(time.Second)
	revocation := r.RevokeForAll(trust.Target{Package: bad.Package})
	r.Advance(time.Second)
	for _, machine := range []string{"cut", "half"} {
		sendSightings(host, machine, nil, guardSaw(bad, v1.SightingCutOff, "a"), guardSaw(bad, v1.SightingRefused, "c"))
	}
	sendSightings(host, "since", nil, guardSaw(bad, v1.SightingStopped, "a"))
	sendSightings(host, "mended", []card.Fingerprint{file})
	sendSightings(host, "bare", []card.Fingerprint{{2}})

	const want = "bare unguarded, before stopped_before, cut cut_off, half not_heard_from, mended removed, since stopped_since"
	if got := outcomesOf(r.Client, revocation); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	if got := registrytest.Get[v1.Coverage](r.Client, r.OrgPath("/coverage")).Devices; got != (v1.GuardedCount{Guarded: 6, Unguarded: 2}) {
		t.Errorf("the coverage of devices is %+v", got)
	}
	r.Advance(time.Hour)
	if got := sightingsOf(r.Client, "state=not_heard_from"); len(got) != 2 || len(sightingsOf(r.Client, "state=running")) != 0 {
		t.Errorf("after an hour's silence: %+v", got)
	}
	r.Advance(inventory.DefaultMemory)
	if got := sightingsOf(r.Client, ""); len(got) != 0 {
		t.Errorf("after 90 days: %+v", got)
	}
}

func TestEachKindOfRevocationFindsItsDevices(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, other := r.Site(), r.Site()
	server := r.Publish(site, site.Card())
	r.Approve(server)
	use := trust.Use{Locator: trust.Locator{Endpoint: site.Endpoint}, Digest: server.Digest}
	sendSightings(r.Client, "now", nil, guardSaw(use, v1.SightingStopped, "a"))
	use.Digest = card.Fingerprint{1}
	sendSightings(r.Client, "earlier", nil, guardSaw(use, v1.SightingStopped, "a"))
	sendSightings(r.Client, "elsewhere", nil, guardSaw(trust.Use{Locator: trust.Locator{Endpoint: other.Endpoint}}, v1.SightingStopped, "a"))
	const one = "now stopped_before"
	const both = "earlier stopped_before, " + one
	for _, c := range []struct {
		target trust.Target
		want   string
	}{
		{trust.Target{ServerID: server.ID}, both}, {trust.Target{Endpoint: site.Endpoint}, both}, {trust.Target{Origin: server.OriginID}, both},
		{trust.Target{Digest: server.Digest}, one}, {trust.Target{Package: "pkg:npm/files"}, ""},
	} {
		if got := outcomesOf(r.Client, r.Revoke(c.target)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.target, got, c.want)
		}
	}
	if got := r.Review(server.ID).Dependents; got.Devices != 2 || got.People != 1 {
		t.Errorf("the dependents are %+v", got)
	}
}

func TestTheInventoryKeepsNoSecretAndNoFormula(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	const key = "sk4f9Qz81LmXw02Pa7Ty65Rb3Nc"
	var seen []v1.Seen
	for _, locator := range []trust.Locator{{Endpoint: "https://mcp.example.com/" + key + "/mcp?k=" + key}, {Command: "node server.js " + key}, {Command: "npx -y files@1.0.0 " + key}} {
		seen = append(seen, guardSaw(trust.Use{Locator: locator, ServerID: key}, v1.SightingRunning, "a"))
	}
	sendSightings(r.Client, "=1+1;@x\x00", nil, seen...)
	sendSightings(r.Client, "plain", nil, seen[0])
	if tables := r.TablesHolding(key); len(tables) > 0 {
		t.Errorf("the key is in %v", tables)
	}
	rows, err := csv.NewReader(strings.NewReader(r.Text(r.OrgPath("/inventory.csv?release=FILES")))).ReadAll()
	if err != nil || len(rows) != 2 || !strings.HasPrefix(rows[1][slices.Index(rows[0], "device")], "'=1+1;'@x") {
		t.Errorf("got %q, %v", rows, err)
	}
	if status := r.Status(http.MethodGet, r.OrgPath("/inventory?person=%00"), nil); status != http.StatusUnprocessableEntity && status != http.StatusBadRequest {
		t.Errorf("a NUL in a filter gives %d", status)
	}
}

func TestADeviceHasALimitAndTheListHasPages(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	leftOut := 0
	for report := range 3 {
		var seen []v1.Seen
		for i := range v1.MaxSeenPerReport {
			seen = append(seen, guardSaw(releaseUse(fmt.Sprintf("%d.%d.0", report, i)), v1.SightingStopped, "a"))
		}
		leftOut += sendSightings(r.Client, "flood", nil, seen...).LeftOut
	}
	ids := map[string]bool{}
	for cursor, more := "", true; more; more = cursor != "" {
		page := registrytest.Get[v1.SightingList](r.Client, r.OrgPath("/inventory?limit=700&cursor="+cursor))
		for _, s := range page.Sightings {
			ids[s.ID] = true
		}
		cursor = page.NextCursor
	}
	if len(ids) != inventory.MaxPerDevice || leftOut != 3*v1.MaxSeenPerReport-len(ids) {
		t.Errorf("%d are listed, and %d left out", len(ids), leftOut)
	}
}
