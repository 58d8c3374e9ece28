package main

import (
	"cmp"
	"context"
	"net/http"
	"path/filepath"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/registry/lists"
)

// stateFlags say where a registry keeps its own files.
type stateFlags struct {
	DataDir    string `default:"${data_dir}" type:"path" placeholder:"DIR" help:"Where the private PostgreSQL and the signing key live (default: ${default})."`
	SigningKey string `type:"path" placeholder:"FILE" help:"The Ed25519 keys that sign lists, made on the first start (default: signing-key.pem in the data directory)."`
}

func (f stateFlags) keyFile() string {
	return cmp.Or(f.SigningKey, filepath.Join(f.DataDir, "signing-key.pem"))
}

// databaseFlags say where all of a registry's state is.
type databaseFlags struct {
	stateFlags
	DatabaseURL string `name:"database-url" placeholder:"URL" help:"Use this PostgreSQL instead of a private one."`
}

type rotateKeyCmd struct {
	stateFlags
}

func (c *rotateKeyCmd) Run(out *printer) error {
	id, err := lists.AddKey(c.keyFile())
	if err != nil {
		return err
	}
	out.linef("Added the key %s to %s.", id, c.keyFile())
	out.linef("Give every replica this file and restart it. The new key takes over after --key-overlap.")
	return nil
}

type basePathCmd struct {
	Off bool `help:"Turn it off instead."`
	clientFlags
}

func (c *basePathCmd) Run(ctx context.Context, out *printer) error {
	path, err := c.inOrg(ctx, "/base-path")
	if err != nil {
		return err
	}
	request := apiclient.Request{Method: http.MethodPost, Path: path}
	if c.Off {
		request.Method = http.MethodDelete
	}
	base, err := call[v1.BasePath](ctx, &c.clientFlags, request)
	if err != nil {
		return err
	}
	return out.result(c.jsonFlag, base, func() {
		if c.Off {
			out.linef("The base path of %s is off.", base.Org)
			return
		}
		out.linef("Give hosts this as their MCP registry URL. It replaces any earlier one, and is not shown again:")
		out.linef("")
		out.linef("  %s", base.URL)
	})
}
