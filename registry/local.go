package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
)

// sourceAdmin is the source of the servers that an admin described by hand.
const sourceAdmin = "admin"

// LocalServerRequest describes a server that runs on the hosts' own machines.
type LocalServerRequest struct {
	Name    string   `json:"name,omitempty" doc:"Adding the same name again makes a new version. By default the package or command."`
	Package string   `json:"package,omitempty" doc:"A package URL, for hosts that ask by package."`
	Command []string `json:"command,omitempty" doc:"The exact argv, for hosts that ask by command. It is stored, so it must hold no secret."`
	// Observation is what the admin saw on running it. The registry never does.
	Observation json.RawMessage `json:"observation,omitempty" doc:"What the server showed when the admin ran it."`
}

// AddLocalServer lists a stdio server for one organisation. Like any other, it
// counts once it is approved.
func (r *Registry) AddLocalServer(ctx context.Context, actor Actor, org string, request LocalServerRequest) (Server, error) {
	if err := r.enterOrg(actor, curate, org); err != nil {
		return Server{}, err
	}
	listed, err := request.listing()
	if err != nil {
		return Server{}, err
	}
	var id string
	err = r.write(ctx, func(tx *store.Tx) error {
		stored, err := r.storeListings(ctx, tx, org, sourceAdmin, []listing{listed})
		if err != nil {
			return err
		}
		server := stored[0].after
		if id = server.ID; server.Number == stored[0].before.Number {
			return nil
		}
		return record(r, tx, actor, act{org: org, action: "server.added", subject: id}, server.Summary)
	})
	if err != nil {
		return Server{}, err
	}
	return r.Server(actor, org, id)
}

// listing writes the request as a card, so that the usual readers make its facts.
func (request LocalServerRequest) listing() (listing, error) {
	manifest := struct {
		Name     string   `json:"name"`
		Packages []string `json:"packages,omitempty"`
		Command  []string `json:"command,omitempty"`
		// Seen is kept as the record of where the reported facts came from.
		Seen json.RawMessage `json:"observation,omitempty"`
	}{Command: request.Command, Seen: request.Observation}
	command := card.Command(request.Command)
	if _, isBridge := command.Bridge(); isBridge {
		return listing{}, errorf(Invalid, "the command only bridges to a remote server, and is decided by that: add its URL as an origin")
	}
	if len(command) > 0 {
		if _, err := card.ParseCommand(command.String()); err != nil {
			return listing{}, invalid(err)
		}
	}
	if len(command) == 1 && !strings.ContainsAny(command[0], `\'`) {
		manifest.Command = []string{"'" + command[0] + "'"} // in a card, one word is a whole command line
	}
	var purl string
	if request.Package != "" {
		pkg, err := card.ParsePackage(request.Package)
		if err != nil {
			return listing{}, invalid(err)
		}
		purl = pkg.String()
		manifest.Packages = []string{purl}
	}
	if purl == "" && len(command) == 0 {
		return listing{}, errorf(Invalid, "give a package, a command, or both")
	}
	manifest.Name = cmp.Or(strings.TrimSpace(request.Name), command.String(), purl)

	body, err := marshal(manifest)
	if err != nil {
		return listing{}, err
	}
	document := listedDocument(sourceAdmin, body)
	reading, err := card.Read(document.URL, document.URL, body)
	if err != nil {
		return listing{}, errorf(Invalid, "the server cannot be read: %v", err)
	}
	if len(reading.Listings) != 1 {
		return listing{}, errorf(Invalid, "the request does not describe one server")
	}
	server := card.Merge(reading.Listings)[0]
	switch {
	case len(server.Name) < len(manifest.Name): // two that were cut alike would be one server
		return listing{}, errorf(Invalid, "give the server a shorter name")
	case len(command) > 0 && !slices.Equal(server.Facts.Of(card.KindCommand).Keys(), []string{command.String()}):
		return listing{}, errorf(Invalid, "the command cannot be kept exactly as it is given")
	}
	if request.Observation != nil {
		seen, err := card.ReadObservation(document.URL, request.Observation, card.Reported)
		if err != nil || len(seen.Endpoints()) > 0 {
			return listing{}, errorf(Invalid, "the observation is not one of a server on stdio")
		}
		server.Version, server.Facts = seen.Version, card.Union(server.Facts, seen.Facts)
	}
	return listing{Server: server, document: document}, nil
}
