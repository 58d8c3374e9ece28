//go:build linux || darwin

package faults

import (
	"net/http"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// A publisher is an origin whose card lists one server.
type publisher struct {
	*site.Site
	endpoint string
}

func newPublisher(t *testing.T) *publisher {
	s := site.Start()
	t.Cleanup(s.Close)
	p := &publisher{s, s.URL + "/mcp"}
	p.publish("search")
	return p
}

func (p *publisher) card(tool string) []byte {
	return registrytest.Card{Name: "com.acme/issues", Version: "1.0.0", Endpoints: []string{p.endpoint}, Tools: []string{tool}}.JSON()
}

func (p *publisher) publish(tool string) { p.Put(registrytest.CardPath, p.card(tool)) }

// answer replaces the card with a handler.
func (p *publisher) answer(handler http.HandlerFunc) { p.Handle(registrytest.CardPath, handler) }

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// visits counts the requests for the card.
func (p *publisher) visits() (count int) {
	for _, request := range p.Requests() {
		if request.Path == registrytest.CardPath {
			count++
		}
	}
	return count
}
