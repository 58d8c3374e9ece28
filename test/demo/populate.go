package main

import (
	"context"
	"fmt"

	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/site"
)

// populate gives the console a server in each state that the story leaves out.
func populate(ctx context.Context, n *narrator, s *stage) {
	n.release(s.mail, "3.1.0")
	n.run(ctx, exitOK, "add", s.mail.URL)
	n.run(ctx, exitOK, "approve", s.mail.name(), "--yes")
	for _, server := range []*liveServer{s.calendar, s.wiki} {
		n.run(ctx, exitOK, "add", server.endpoint())
		n.run(ctx, exitOK, "approve", server.name, "--yes")
	}

	// This release poisons a description, partly in characters that nobody sees.
	// Hosts that go on asking for the server put it first in the queue.
	n.release(s.mail, "3.1.1")
	n.run(ctx, exitOK, "add", s.mail.URL)
	n.run(ctx, exitNo, "check", s.mail.endpoint())

	// This one grows harmlessly, for contrast.
	s.calendar.mcp.SetTools(listEvents, readingTool("find_free_time", "Find a time at which everyone is free.", "attendees"))
	n.run(ctx, exitOK, "add", s.calendar.endpoint())

	n.run(ctx, exitOK, "add", s.weather.endpoint())

	s.wiki.Close()
	n.run(ctx, exitOK, "add", s.wiki.endpoint())
}

// A liveServer has no card, so all that is known of it comes from asking it.
type liveServer struct {
	*site.Site
	mcp  *mcptest.Server
	name string
}

func newLiveServer(name, version string, tools ...mcptest.Definition) *liveServer {
	s := &liveServer{Site: site.Start(), mcp: mcptest.New(name, version, tools...), name: name}
	s.Handle(endpointPath, s.mcp.Stateless())
	return s
}

func (s *liveServer) endpoint() string { return s.URL + endpointPath }

var listEvents = readingTool("list_events", "List the events of one day.", "day")

func newCalendar() *liveServer { return newLiveServer("team-calendar", "1.4.0", listEvents) }

func newWeather() *liveServer {
	s := newLiveServer("weather", "0.9.2",
		readingTool("get_forecast", "Return the forecast for a place.", "place"),
		mcptest.Tool("clear_alerts", "Delete the user's storm alerts."))
	s.mcp.SetInstructions("Give temperatures in the unit that the user prefers.")
	return s
}

func newWiki() *liveServer {
	return newLiveServer("team-wiki", "2.0.1", readingTool("read_page", "Return one page.", "title"))
}

func readingTool(name, description, parameter string) mcptest.Definition {
	return fmt.Appendf(nil, `{"name":%q,"description":%q,"annotations":{"readOnlyHint":true},
		"inputSchema":{"type":"object","properties":{%q:{"type":"string"}}}}`, name, description, parameter)
}
