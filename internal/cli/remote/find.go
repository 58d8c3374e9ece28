package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
)

// ErrNoServer says that a reference fits no server.
var ErrNoServer = errors.New("no server has that id, name or endpoint; `carded list` shows them")

// ServerID finds a server by its id, one of its endpoints, or its exact name. It refuses
// a reference that fits several: any site can take another's name, or list its endpoint.
// The organisation's signed-in listing takes the place of the anonymous ones at its endpoint.
func (f *Flags) ServerID(ctx context.Context, reference string) (string, error) {
	servers, err := f.find(ctx, reference, "")
	if err != nil || len(servers) < 2 || !slices.ContainsFunc(servers, isSignedIn) {
		return only(servers, err)
	}
	// An operator who names no organisation was shown those of all.
	org, err := f.Client().Org(ctx)
	if err != nil {
		return "", err
	}
	own, err := f.find(ctx, reference, org)
	return only(slices.DeleteFunc(slices.Clone(own), func(s v1.Server) bool {
		return slices.ContainsFunc(own, func(other v1.Server) bool { return other.Supersedes(s) })
	}), err)
}

// PublicServerID is [Flags.ServerID] for an act that everyone will see. It passes over
// signed-in listings, which are private, unless nothing else fits.
func (f *Flags) PublicServerID(ctx context.Context, reference string) (string, error) {
	servers, err := f.find(ctx, reference, "")
	if anonymous := slices.DeleteFunc(slices.Clone(servers), isSignedIn); len(anonymous) > 0 {
		servers = anonymous
	}
	return only(servers, err)
}

func isSignedIn(s v1.Server) bool { return s.SignedIn != "" }

// find returns the servers that a reference fits. An id is taken at its word.
func (f *Flags) find(ctx context.Context, reference, org string) ([]v1.Server, error) {
	if strings.HasPrefix(reference, "srv_") {
		return []v1.Server{{ID: reference}}, nil
	}
	search, matches := reference, func(s v1.Server) bool { return strings.EqualFold(s.Name, reference) }
	if pattern, err := card.ParsePattern(reference); err == nil {
		search, matches = pattern.WithoutQuery(), func(s v1.Server) bool {
			return slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return e.Pattern().String() == pattern.String() })
		}
	}
	servers, err := apiclient.Collect(f.Client().Servers(ctx, v1.ServerFilter{Org: org, Query: search}))
	return slices.DeleteFunc(servers, func(s v1.Server) bool { return !matches(s) }), err
}

// only returns the id of the one server that was found.
func only(servers []v1.Server, err error) (string, error) {
	switch {
	case err != nil:
		return "", err
	case len(servers) == 0:
		return "", ErrNoServer
	case len(servers) == 1:
		return servers[0].ID, nil
	}
	choices := make([]string, len(servers))
	for i, server := range servers {
		choices[i] = server.ID + " from " + server.Origin
	}
	return "", fmt.Errorf("several servers match, so name one by its id: %s", strings.Join(choices, ", "))
}
