package e2e

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/directory"
)

type serverJSON struct {
	Schema      string `json:"$schema"`
	Name        string `json:"name"`
	Description string `json:"description"`
	Version     string `json:"version"`
	Remotes     []struct {
		Type string `json:"type"`
		URL  string `json:"url"`
	} `json:"remotes"`
	Packages []struct {
		RegistryType string `json:"registryType"`
		Identifier   string `json:"identifier"`
		Transport    struct {
			Type string `json:"type"`
		} `json:"transport"`
	} `json:"packages"`
}

var (
	serverJSONName    = regexp.MustCompile(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)
	serverJSONVersion = regexp.MustCompile(`^[^\s^~<>=*|]{1,255}$`)
	serverJSONURL     = regexp.MustCompile(`^https?://[^\s{}]+$`)
)

func (s serverJSON) valid() bool {
	ok := s.Schema == directory.Schema && serverJSONName.MatchString(s.Name) && len(s.Name) <= 200 && serverJSONVersion.MatchString(s.Version) &&
		s.Description != "" && utf8.RuneCountInString(s.Description) <= 100 && len(s.Remotes)+len(s.Packages) > 0
	for _, remote := range s.Remotes {
		ok = ok && (remote.Type == "streamable-http" || remote.Type == "sse") && serverJSONURL.MatchString(remote.URL)
	}
	for _, pkg := range s.Packages {
		ok = ok && pkg.RegistryType != "" && pkg.Identifier != "" && pkg.Transport.Type != ""
	}
	return ok
}

func TestRealServersComeOutAsValidServerJSON(t *testing.T) {
	t.Parallel()
	sites := foldersWith(t, corpus(t, "sites"), ".well-known", 43)
	in := serveForCorpus(t)
	var servers []v1.Server
	for _, root := range sites {
		s := corpusSite(t)
		noError(t, s.PutDir(root))
		servers = append(servers, in.add(t, s.URL).Servers...)
	}
	for _, server := range servers {
		in.run(t, exitOK, "approve", server.ID, "--digest", server.Digest.String(), "--allow-unpinned")
	}

	list := strings.TrimPrefix(runJSON[v1.BasePath](t, in.cli, exitOK, "base-path").URL, in.URL) + "/v0.1/servers"
	page := decode[struct {
		Servers []struct {
			Server serverJSON `json:"server"`
			Meta   map[string]struct {
				ServerID string `json:"serverId"`
			} `json:"_meta"`
		} `json:"servers"`
	}](t, in.get(t, list+"?limit=100", ""))
	listed := map[string]bool{}
	for _, entry := range page.Servers {
		id := entry.Meta["io.github.carded-mcp/trust"].ServerID
		listed[id] = true
		if !entry.Server.valid() {
			t.Errorf("not a valid server.json: %+v", entry.Server)
		}
		if !strings.Contains(in.get(t, list+"/"+url.PathEscape(entry.Server.Name)+"/versions/"+url.PathEscape(entry.Server.Version), ""), id) {
			t.Errorf("%s leads to another server", entry.Server.Name)
		}
	}
	for _, server := range servers {
		for _, endpoint := range server.Endpoints {
			if listed[server.ID] || directory.RemoteType(endpoint) == "" || strings.Contains(endpoint.URL, "{") {
				continue
			}
			d := decode[trust.Decision](t, in.get(t, "/v1/orgs/default/decision?url="+url.QueryEscape(endpoint.URL), in.token))
			if d.Verdict == trust.Allow && d.ServerID == server.ID {
				t.Errorf("%s is allowed, and not listed", endpoint.URL)
			}
		}
		if !listed[server.ID] {
			t.Logf("not listed: %s %v %v %v", cmp.Or(server.Name, server.ID), server.Endpoints, server.Packages, server.Commands)
		}
	}
	t.Logf("%d of %d servers are listed", len(listed), len(servers))
	if len(listed) < len(servers)/2 {
		t.Error("too few")
	}
}
