package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/trust"
)

// serveBareEcho answers every question alike, with no token, lookup or metric.
func serveBareEcho(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	router, answer := echo.New(), []byte(`{"decision":"allow"}`)
	router.GET("/v1/orgs/:org/decision", func(c echo.Context) error { return c.JSONBlob(http.StatusOK, answer) })
	fmt.Printf("http://%s\n", listener.Addr())
	context.AfterFunc(ctx, func() { listener.Close() })
	return http.Serve(listener, router)
}

func (b *bench) measureBareEcho(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process, err := binary.Program{Path: self}.Start("--echo", "--carded="+b.Carded)
	if err != nil {
		return err
	}
	defer process.Kill()
	address, err := process.Await(ctx, regexp.MustCompile(`(\S+)\n`))
	if err != nil {
		return err
	}
	c, err := b.run(ctx, meter{process.PID()}, b.decisions(&replica{Registry: &binary.Registry{URL: address[1]}, hostToken: operatorToken}))
	if err == nil {
		b.floor = c.each()
		b.printCost("Bare Echo", c)
	}
	return err
}

//go:embed peer.rego
var peerPolicy []byte

// peerServer is the least that OPA needs to give the same answers.
type peerServer struct {
	ID       string            `json:"id"`
	Digest   card.Fingerprint  `json:"digest"`
	Approved card.Fingerprint  `json:"approved,omitzero"`
	SeenAt   int64             `json:"seen_at"`
	Tools    trust.Definitions `json:"tools"`
}

func (b *bench) writePeerData(ctx context.Context) error {
	stored, err := b.db.CatalogChanges(ctx, store.Cursor{})
	if err != nil {
		return err
	}
	servers := map[string]peerServer{}
	for _, s := range stored.Servers {
		peer := peerServer{ID: s.ID, Digest: s.Digest, SeenAt: s.SeenAt.UnixNano()}
		if baseline := s.WithRulings(nil, stored.Rulings[s.ID]).Baseline(org); baseline != nil {
			peer.Approved, peer.Tools = baseline.Digest, baseline.Coverage.AllowedTools
		}
		for _, endpoint := range s.Confirmed {
			servers[endpoint] = peer
		}
	}
	data, err := json.Marshal(map[string]map[string]peerServer{"servers": servers, "revoked": {}})
	return errors.Join(err, os.WriteFile(b.path("peer.json"), data, 0o600), os.WriteFile(b.path("peer.rego"), peerPolicy, 0o600))
}

func (b *bench) measureOPA(ctx context.Context) error {
	if err := b.writePeerData(ctx); err != nil {
		return err
	}
	free, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	free.Close()
	process, err := binary.Program{Path: "opa"}.Start("run", "--server", "--skip-version-check", "--log-level=error",
		"--addr="+free.Addr().String(), b.path("peer.rego"), b.path("peer.json"))
	if err != nil {
		return err
	}
	defer process.Kill()
	l := load{url: "http://" + free.Addr().String()}
	for _, endpoint := range b.questions() {
		l.requests = append(l.requests, fmt.Sprintf("/v1/data/carded/decision\t{\"input\":{\"url\":%q}}", endpoint))
	}
	if err := b.compareAnswers(ctx, process, l); err != nil {
		return err
	}
	m := meter{process.PID()}
	c, err := b.run(ctx, m, l)
	if err != nil {
		return err
	}
	b.printCost("OPA: decision", c)
	return m.printMemory("OPA: memory")
}

// compareAnswers waits for OPA, and checks that it decides as carded does.
func (b *bench) compareAnswers(ctx context.Context, opa *binary.Process, l load) error {
	for i, endpoint := range b.questions()[:100] {
		path, input, _ := strings.Cut(l.requests[i], "\t")
		ask := func() (*http.Response, error) {
			return http.Post(l.url+path, "application/json", strings.NewReader(input))
		}
		response, err := ask()
		for ; err != nil; response, err = ask() {
			select {
			case <-opa.Done():
				return fmt.Errorf("opa ended: %s", opa.Kill().Stderr)
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(100 * time.Millisecond):
			}
		}
		var ours trust.Decision
		var theirs struct {
			Result trust.Decision `json:"result"`
		}
		unread := errors.Join(json.UnmarshalRead(response.Body, &theirs), response.Body.Close())
		body, err := b.download(ctx, decisionPath(endpoint))
		if err := errors.Join(unread, err, json.Unmarshal(body, &ours)); err != nil {
			return err
		}
		if ours.Verdict != theirs.Result.Verdict || len(ours.AllowedTools) != len(theirs.Result.AllowedTools) {
			return fmt.Errorf("about %s, carded says %+v and OPA %+v", endpoint, ours, theirs.Result)
		}
	}
	return nil
}
