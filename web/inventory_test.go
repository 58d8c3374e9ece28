package web_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// report has a device say that it saw some packages, of which every seventh is unguarded.
func (c *console) report(device, servers int, state v1.SightingState) {
	report := v1.SightingReport{Machine: fmt.Sprint("laptop-", device), User: fmt.Sprint("user", device), SentAt: time.Now()}
	for i := range servers {
		seen := v1.Seen{Host: []string{"claude-code", "codex", "cursor"}[i%3], State: state, Guarded: true, Run: "a"}
		seen.Package = fmt.Sprintf("pkg:npm/server-%d@1.0.0", i)
		if (device+i)%7 == 0 {
			seen.State, seen.Guarded = v1.SightingConfigured, false
		}
		report.Seen = append(report.Seen, seen)
	}
	registrytest.Post[v1.SightingReceipt](c.Client, c.OrgPath("/sightings"), report)
}

func TestTheInventorysPages(t *testing.T) {
	t.Parallel()
	c := start(t)
	for device := range 3 {
		c.report(device, 3, v1.SightingRunning)
	}
	c.Revoke(trust.Target{Package: "pkg:npm/server-0@1.0.0"})
	c.report(1, 1, v1.SightingCutOff)
	admin := c.visit(c.Token)
	admin.open(home).says("guarded on 2 of 3 devices", "8 guarded").follow("1 unguarded").says("laptop-0", "configured").lacks("laptop-1").
		follow("Download as CSV").says("laptop-0").lacks("laptop-1")
	admin.open(home+"/revocations").follow("Who ran it").says("2 devices of default ran", "1 unguarded, 1 not heard from, 1 cut off")
	admin.do(get, home+"/inventory?since=soon&person=user1", nil).want(http.StatusBadRequest, "2030-12-31").lacks("laptop-1")
}

// BenchmarkInventory has 5,000 devices with 20 servers each.
func BenchmarkInventory(b *testing.B) {
	c := start(b)
	fleet := func(devices, servers int, state v1.SightingState) {
		var reporting sync.WaitGroup
		for first := range 250 {
			reporting.Go(func() {
				for device := first; device < devices; device += 250 {
					c.report(device, servers, state)
				}
			})
		}
		reporting.Wait()
	}
	fleet(5000, 20, v1.SightingRunning)
	_, err := c.SQL().Exec(b.Context(), "ANALYZE sightings")
	noError(b, err)
	revocation := c.Revoke(trust.Target{Package: "pkg:npm/server-0@1.0.0"})
	admin := c.visit(c.Token)
	for _, page := range []struct{ name, path string }{
		{"list", home + "/inventory"}, {"person", home + "/inventory?person=user4999"}, {"csv", home + "/inventory.csv"},
		{"overview", home}, {"revocation", home + "/revocations/" + revocation.ID},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				if status := admin.send(get, page.path, nil).Code; status != http.StatusOK {
					b.Fatal("status", status)
				}
			}
		})
	}
	// 5,000 idle guards send about six of these a second.
	b.Run("heartbeat", func(b *testing.B) {
		for b.Loop() {
			c.report(1, 1, v1.SightingRunning)
		}
	})
	b.Run("1000-cuts", func(b *testing.B) {
		for b.Loop() {
			fleet(1000, 1, v1.SightingCutOff)
		}
	})
}
