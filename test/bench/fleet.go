package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/trust"
)

// fleetSize has a little over 20,000 approved servers.
const fleetSize = 22500

// liveServer is an approved MCP server on loopback.
type liveServer struct {
	v1.Server
	endpoint string
	stop     func()
}

// startFleetServer grows the catalogue to [fleetSize], and adds a server that guards can reach.
func (b *bench) startFleetServer(ctx context.Context) (live liveServer, err error) {
	live.stop = func() {}
	if err := b.seedUpTo(ctx, fleetSize); err != nil {
		return live, err
	}
	routes := http.NewServeMux()
	routes.Handle("/mcp", mcptest.New("issues", "1.0.0", mcptest.Tools("search", "fetch", "create")...).Stateful())
	served := httptest.NewServer(routes)
	live = liveServer{endpoint: served.URL + "/mcp", stop: func() { served.CloseClientConnections(); served.Close() }}
	origin, err := b.operator.AddOrigin(ctx, v1.OriginRequest{URL: live.endpoint})
	if err != nil {
		return live, err
	}
	report, err := b.operator.Crawl(ctx, origin.ID)
	if err != nil || len(report.Servers) != 1 {
		return live, fmt.Errorf("the crawl found %d servers: %w", len(report.Servers), err)
	}
	live.Server = report.Servers[0]
	return live, approve(ctx, b.operator, live.ID)
}

// approve gives terms that differ each time, so that each call is a new approval.
func approve(ctx context.Context, admin *apiclient.OrgClient, id string) error {
	review, err := admin.Review(ctx, id)
	if err == nil {
		_, err = admin.Approve(ctx, v1.ApprovalRequest{Reviewed: review.Reviewed, Terms: trust.Terms{ExpiresAt: time.Now().AddDate(1, 0, 0)}})
	}
	return err
}

// hostConfig gives a host connections of its own, as a process has. It adds what they read to a count.
func (r *replica) hostConfig(read *atomic.Int64) host.Config {
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return countedConn{conn, read}, err
	}
	return host.Config{URL: r.URL, Token: r.hostToken, Org: org, HTTP: &http.Client{Transport: &http.Transport{DialContext: dial, IdleConnTimeout: 90 * time.Second}}}
}

type countedConn struct {
	net.Conn
	read *atomic.Int64
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.read.Add(int64(n))
	return n, err
}

// measureTraffic counts what a host reads in the two seconds after an approval.
func (b *bench) measureTraffic(ctx context.Context) error {
	live, err := b.startFleetServer(ctx)
	defer live.stop()
	if err != nil {
		return err
	}
	subject, another := []trust.Locator{host.Remote(live.endpoint)}, idOf("srv", 1)
	for _, row := range []struct {
		name     string
		subject  []trust.Locator
		approved string
	}{
		{"A guard reads, for another server's approval", subject, another},
		{"A guard reads, for its own server's", subject, live.ID},
		{"A whole mirror reads, for any", nil, another},
	} {
		var read atomic.Int64
		config := b.hostConfig(&read)
		config.Subject = row.subject
		mirror, err := host.OpenMirror(ctx, config)
		if err != nil {
			return err
		}
		time.Sleep(time.Second) // its stream opens
		read.Store(0)
		err = approve(ctx, b.operator, row.approved)
		time.Sleep(2 * time.Second)
		mirror.Close()
		if err != nil {
			return err
		}
		printRow(row.name, fmt.Sprintf("%d bytes", read.Load()), "", "")
	}
	return nil
}

// measureIdle gives each guard's mirror a server of its own. A mirror refreshes every five
// minutes, so a tenth of them are made to within the half minute that is measured.
func (b *bench) measureIdle(ctx context.Context) error {
	const guards, window, refreshEvery = 5000, 30 * time.Second, 5 * time.Minute
	if err := b.seedUpTo(ctx, fleetSize); err != nil {
		return err
	}
	mirrors := make([]*host.Mirror, guards)
	var starting errgroup.Group
	starting.SetLimit(16)
	for i := range mirrors {
		starting.Go(func() error {
			config := b.hostConfig(new(atomic.Int64))
			config.Subject = []trust.Locator{host.Remote(sampleOf(i).endpoint())}
			mirrors[i] = host.StartMirror(ctx, config)
			return mirrors[i].Err()
		})
	}
	defer func() {
		for _, mirror := range mirrors {
			mirror.Close()
		}
	}()
	if err := starting.Wait(); err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // the last streams open
	c, err := b.meter.measure(func() (int, error) {
		due := time.NewTicker(refreshEvery / guards)
		defer due.Stop()
		for _, mirror := range mirrors[:guards*window/refreshEvery] {
			<-due.C
			if err := mirror.Refresh(ctx); err != nil {
				return 0, err
			}
		}
		return guards, nil
	})
	if err != nil {
		return err
	}
	printRow("5,000 idle guards, with PostgreSQL's share", fmt.Sprintf("%.3f of a core", c.cpu.Seconds()/c.wall.Seconds()), "", "")
	return b.meter.printMemory("The registry's memory with them")
}
