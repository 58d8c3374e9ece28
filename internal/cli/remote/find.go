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
// A signed-in listing takes the place of the anonymous ones at its endpoint.
func (f *Flags) ServerID(ctx context.Context, reference string) (string, error) {
	if strings.HasPrefix(reference, "srv_") {
		return reference, nil
	}
	search, matches := reference, func(s v1.Server) bool { return strings.EqualFold(s.Name, reference) }
	if pattern, err := card.ParsePattern(reference); err == nil {
		search, matches = pattern.WithoutQuery(), func(s v1.Server) bool {
			return slices.ContainsFunc(s.Endpoints, func(e card.Endpoint) bool { return e.Pattern().String() == pattern.String() })
		}
	}
	servers, err := apiclient.Collect(f.Client().Servers(ctx, v1.ServerFilter{Query: search}))
	if err != nil {
		return "", err
	}
	servers = slices.DeleteFunc(servers, func(s v1.Server) bool { return !matches(s) })
	found := slices.Clone(servers)
	servers = slices.DeleteFunc(servers, func(s v1.Server) bool {
		return slices.ContainsFunc(found, func(other v1.Server) bool { return other.Supersedes(s) })
	})
	switch len(servers) {
	case 0:
		return "", ErrNoServer
	case 1:
		return servers[0].ID, nil
	}
	choices := make([]string, len(servers))
	for i, server := range servers {
		choices[i] = server.ID + " from " + server.Origin
	}
	return "", fmt.Errorf("several servers match, so name one by its id: %s", strings.Join(choices, ", "))
}
