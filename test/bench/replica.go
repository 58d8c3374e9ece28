package main

import (
	"context"
	"io"
	"net/http"
	"net/url"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/trust"
)

const (
	operatorToken = "carded_bench_operator_token_for_a_scratch_database"
	org           = trust.DefaultOrg
)

// replica is a running carded, with a client that is its operator.
type replica struct {
	*binary.Registry
	operator  *apiclient.OrgClient
	hostToken string
}

func (b *bench) startReplica(ctx context.Context, flags ...string) (*replica, error) {
	served, err := b.program().Serve(ctx, append(flags, "--listen=127.0.0.1:0", "--data-dir="+b.dir, "--database-url="+b.dbURL,
		"--operator-token="+operatorToken, "--crawl-networks=loopback", "--log-level=warn")...)
	if err != nil {
		return nil, err
	}
	r := &replica{Registry: served, operator: apiclient.Client{URL: served.URL, Token: operatorToken}.In("")}
	token, err := r.operator.CreateToken(ctx, v1.TokenRequest{Name: "host", Role: v1.Host, Org: org})
	if err != nil {
		served.Stop()
		return nil, err
	}
	r.hostToken = token.Secret
	return r, nil
}

func (r *replica) download(ctx context.Context, pathAndQuery string) ([]byte, error) {
	target, err := url.Parse(pathAndQuery)
	if err != nil {
		return nil, err
	}
	response, err := r.operator.Do(ctx, apiclient.Request{Method: http.MethodGet, Path: target.Path, Query: target.Query()})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// restart replaces the replica that is measured.
func (b *bench) restart(ctx context.Context, flags ...string) error {
	if b.replica != nil {
		b.Stop()
	}
	started, err := b.startReplica(ctx, flags...)
	if err != nil {
		return err
	}
	b.replica = started
	b.meter, err = meterWithPostgres(b.PID(), b.dir)
	return err
}
