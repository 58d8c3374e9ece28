package ingest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/jsonout"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/registry/browse"
	"github.com/carded-mcp/carded/registry/failure"
	"github.com/carded-mcp/carded/registry/trail"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// AddLocalServer lists a stdio server for one organisation. Like any other, it
// counts once it is approved.
func (o *Origins) AddLocalServer(ctx context.Context, actor access.Actor, org string, request v1.LocalServerRequest) (v1.Server, error) {
	if err := o.gate.EnterOrg(actor, access.Curate, org); err != nil {
		return v1.Server{}, err
	}
	listed, err := listingOf(request)
	if err != nil {
		return v1.Server{}, err
	}
	var id string
	err = o.view.Write(ctx, func(tx *store.Tx) error {
		stored, err := o.storeListings(ctx, tx, org, trust.SourceAdmin, []listing{listed})
		if err != nil {
			return err
		}
		server := stored[0].after
		id = server.ID
		if server.Number == stored[0].before.Number {
			return nil
		}
		return trail.Record(tx, o.view.Now(), actor, trail.Act{Org: org, Action: "server.added", Subject: id}, server.Summary)
	})
	if err != nil {
		return v1.Server{}, err
	}
	var added v1.Server
	now := o.view.Now()
	err = o.view.Read(now, func(s *view.State) error {
		server, err := o.gate.FindServer(s, actor, access.Curate, org, id)
		if err == nil {
			added = browse.Describe(s, server, org, now)
		}
		return err
	})
	return added, err
}

// listingOf writes the request as a card, so that the usual readers make its facts.
func listingOf(request v1.LocalServerRequest) (listing, error) {
	command := launch.Redact(request.Command)
	manifest := struct {
		Name     string   `json:"name"`
		Packages []string `json:"packages,omitempty"`
		Command  []string `json:"command,omitempty"`
		// Seen is kept as the record of where the reported facts came from.
		Seen jsontext.Value `json:"observation,omitzero"`
	}{Command: command, Seen: request.Observation}
	if launch.Read(command.WithBareNames(launch.IsAbsolute)).Kind == launch.KindBridge {
		return listing{}, failure.New(failure.Invalid, "the command only bridges to a remote server, and is decided by that: add its URL as an origin")
	}
	if len(command) > 0 {
		if _, err := launch.ParseCommand(command.String()); err != nil {
			return listing{}, failure.BadInput(err)
		}
	}
	if len(command) == 1 && !strings.ContainsAny(command[0], `\'`) {
		manifest.Command = []string{"'" + command[0] + "'"} // in a card, one word is a whole command line
	}
	var purl string
	if request.Package != "" {
		pkg, err := launch.ParsePackage(request.Package)
		if err != nil {
			return listing{}, failure.BadInput(err)
		}
		purl = pkg.String()
		manifest.Packages = []string{purl}
	}
	if purl == "" && len(command) == 0 {
		return listing{}, failure.New(failure.Invalid, "give a package, a command, or both")
	}
	manifest.Name = cmp.Or(strings.TrimSpace(request.Name), command.String(), purl)

	body, err := jsonout.Marshal(manifest)
	if err != nil {
		return listing{}, err
	}
	document := listedDocument(trust.SourceAdmin, body)
	reading, err := card.Read(document.URL, document.URL, body)
	if err != nil {
		return listing{}, failure.New(failure.Invalid, "the server cannot be read: %v", err)
	}
	if len(reading.Listings) != 1 {
		return listing{}, failure.New(failure.Invalid, "the request does not describe one server")
	}
	server := card.Merge(reading.Listings)[0]
	switch {
	case len(server.Name) < len(manifest.Name): // two that were cut alike would be one server
		return listing{}, failure.New(failure.Invalid, "give the server a shorter name")
	case len(command) > 0 && !slices.Equal(server.Facts.Of(card.KindCommand).Keys(), []string{command.String()}):
		return listing{}, failure.New(failure.Invalid, "the command cannot be kept exactly as it is given")
	}
	if request.Observation != nil {
		seen, err := card.ReadObservation(document.URL, request.Observation, card.Reported)
		if err != nil || len(seen.Endpoints()) > 0 {
			return listing{}, failure.New(failure.Invalid, "the observation is not one of a server on stdio")
		}
		server.Version, server.Facts = seen.Version, card.Union(server.Facts, seen.Facts)
	}
	return listing{Surface: server, document: document}, nil
}
