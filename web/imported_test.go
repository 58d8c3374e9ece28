package web_test

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

func TestADeprecatedServerSaysSo(t *testing.T) {
	t.Parallel()
	c := start(t)
	entry := jsontext.Value(`{"server":{"name":"com.acme/db","packages":[{"registryType":"npm","identifier":"db","version":"1.0.0"}]},
		"_meta":{"io.modelcontextprotocol.registry/official":{"status":"deprecated","statusMessage":"Use <b>db2</b>."}}}`)
	registrytest.Post[v1.ImportResult](c.Client, "/v1/imports", v1.ImportRequest{Source: "https://registry.example", Entries: []jsontext.Value{entry}})
	server := registrytest.Get[v1.ServerList](c.Client, "/v1/servers").Servers[0]
	c.visit(c.Token).open(home+"/servers/"+server.ID).says("lists it as deprecated", "Use <b>db2</b>.")
}
