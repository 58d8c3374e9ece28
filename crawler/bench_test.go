package crawler_test

import (
	"fmt"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/crawler"
)

// BenchmarkCrawl crawls, over loopback, a catalog of signed cards whose live
// servers have ten tools each. The servers run in the same process.
func BenchmarkCrawl(b *testing.B) {
	live := liveServer("a", "b", "c", "d", "e", "f", "g", "h", "i", "j").Stateless()
	for _, servers := range []int{1, 50, card.MaxServers} {
		s := newSite(b)
		var entries []string
		for i := range servers {
			path := fmt.Sprint("/s", i)
			document := cardOf(path[1:], s.URL+path)
			s.Put(path+".json", document)
			s.Put(path+".json"+crawler.BundleSuffix, sign(document))
			s.Handle(path, live)
			entries = append(entries, entry(path+".json"))
		}
		s.Put(catalogPath, catalogOf(entries...))

		for _, kind := range []string{"first", "unchanged"} {
			b.Run(fmt.Sprintf("%s/%d", kind, servers), func(b *testing.B) {
				w := newWatch(b, s.URL)
				w.crawl()
				var requests int
				for b.Loop() {
					s.ResetRequests()
					if kind == "first" {
						w.Memory = crawler.Memory{}
					}
					if got := w.crawlAfter(1); len(got.Servers) != servers || len(got.Problems) > 0 {
						b.Fatalf("%d servers; problems: %v", len(got.Servers), got.Problems)
					}
					requests = len(s.Requests())
				}
				b.ReportMetric(float64(requests), "requests/op")
			})
		}
	}
}
