package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/test/testkit/site"
	"github.com/carded-mcp/carded/trust"
)

const (
	manyOrgs = 200
	// largestTools makes a card of 1.7 MB, as large as any known.
	largestTools = 1000
)

// largeServer is a site with one of the largest cards.
type largeServer struct {
	*site.Site
	originID string
	server   v1.Server
	editions atomic.Int64
}

// publish serves a new edition, in which one tool is reworded.
func (s *largeServer) publish() {
	card := fmt.Appendf(nil, `{"name":"example.large/%s","version":"1.0.0","remotes":[{"type":"streamable-http","url":"%s/mcp"}],"tools":[`+
		`{"name":"first","description":"Edition %d."}`, s.URL[strings.LastIndex(s.URL, ":")+1:], s.URL, s.editions.Add(1))
	for i := range largestTools {
		card = fmt.Appendf(card, `,{"name":"tool_%d","description":"%s","inputSchema":{"type":"object","properties":{"id":{"type":"string","description":"%[2]s"}}}}`,
			i, strings.Repeat(nouns[i%len(nouns)]+" "+verbs[i%len(verbs)]+" ", 64))
	}
	s.Put(cardPath, append(card, "]}"...))
}

func (b *bench) addLargeServer(ctx context.Context) (*largeServer, error) {
	s := &largeServer{Site: site.Start()}
	context.AfterFunc(ctx, s.Close)
	s.publish()
	origin, err := b.operator.AddOrigin(ctx, v1.OriginRequest{URL: s.URL})
	if err != nil {
		return nil, err
	}
	report, err := b.operator.Crawl(ctx, origin.ID)
	if err != nil || len(report.Servers) != 1 {
		return nil, errors.Join(err, fmt.Errorf("the large card gave %d servers: %v", len(report.Servers), report.Problems))
	}
	s.originID, s.server = origin.ID, report.Servers[0]
	return s, nil
}

func (b *bench) recrawl(ctx context.Context, s *largeServer) error {
	s.publish()
	_, err := b.operator.Crawl(ctx, s.originID)
	return err
}

func (s *largeServer) approveIn(ctx context.Context, org *apiclient.OrgClient) error {
	_, err := org.Approve(ctx, v1.ApprovalRequest{Reviewed: v1.Reviewed{ServerID: s.server.ID, Digest: s.server.Digest}})
	return err
}

func (b *bench) newOrgs(ctx context.Context, count int) ([]*apiclient.OrgClient, error) {
	orgs := make([]*apiclient.OrgClient, count)
	for i := range orgs {
		name := fmt.Sprintf("org-%d", time.Now().UnixMicro())
		if _, err := b.operator.CreateOrganization(ctx, name); err != nil {
			return nil, err
		}
		orgs[i] = b.operator.In(name)
	}
	return orgs, nil
}

// measureCrowd has few and then many organisations approve one large server, which then grows.
func (b *bench) measureCrowd(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, count := range []int{manyOrgs / 10, manyOrgs} {
		orgs, err := b.newOrgs(ctx, count)
		if err != nil {
			return err
		}
		s, err := b.addLargeServer(ctx)
		if err != nil {
			return err
		}
		c, err := b.meter.measure(func() (int, error) {
			for _, org := range orgs {
				if err := s.approveIn(ctx, org); err != nil {
					return 0, err
				}
			}
			return count, b.recrawl(ctx, s)
		})
		if err != nil {
			return err
		}
		printRow(fmt.Sprintf("%d organisations approve a 1.7 MB card, which grows", count), short(c.cpu)+" of CPU", short(c.each()), "")
	}
	return nil
}

// measureNoise times a revocation from before its request until a mirror denies by it. Each
// organisation has approved a large card of its own and one that all share, and every one of
// those has changed each time that it is crawled.
func (b *bench) measureNoise(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	orgs, err := b.newOrgs(ctx, manyOrgs)
	if err != nil {
		return err
	}
	shared, err := b.addLargeServer(ctx)
	var servers []*largeServer
	for i := 0; i < len(orgs) && err == nil; i++ {
		var own *largeServer
		if own, err = b.addLargeServer(ctx); err == nil {
			err = errors.Join(own.approveIn(ctx, orgs[i]), shared.approveIn(ctx, orgs[i]))
		}
		servers = append(servers, own)
		if i%20 == 0 {
			servers = append(servers, shared)
		}
	}
	if err != nil {
		return err
	}
	name, err := orgs[0].Org(ctx)
	if err != nil {
		return err
	}
	mirror, err := host.OpenMirror(ctx, host.Config{URL: b.URL, Token: operatorToken, Org: name})
	if err != nil {
		return err
	}
	defer mirror.Close()

	crawled := make(chan error, 1)
	go func() {
		var crawls errgroup.Group
		crawls.SetLimit(crawlWorkers)
		for _, s := range servers {
			crawls.Go(func() error { return b.recrawl(ctx, s) })
		}
		crawled <- crawls.Wait()
	}()
	var answered, denied []time.Duration
	for len(crawled) == 0 {
		time.Sleep(50 * time.Millisecond)
		took, err := b.timeRevocation(ctx, mirror)
		if err != nil {
			return err
		}
		answered, denied = append(answered, took[0]), append(denied, took[1])
	}
	printPercentiles("Revocation while 200 large cards are recrawled", answered)
	printPercentiles("The same, until a mirror denies", denied)
	return <-crawled
}

// timeRevocation returns how long it takes until the registry denies, and until the mirror does.
func (b *bench) timeRevocation(ctx context.Context, mirror *host.Mirror) (took [2]time.Duration, err error) {
	began := time.Now()
	endpoint := fmt.Sprintf("https://revoked.example/%d", began.UnixNano())
	if _, err := b.operator.Revoke(ctx, v1.RevocationRequest{Target: trust.Target{Endpoint: endpoint}, Reason: "Compromised."}); err != nil {
		return took, err
	}
	took[0] = time.Since(began)
	for changed := mirror.Changed(); !mirror.Decide(host.Remote(endpoint)).Has(trust.ReasonRevoked); changed = mirror.Changed() {
		select {
		case <-changed:
		case <-ctx.Done():
			return took, ctx.Err()
		}
	}
	took[1] = time.Since(began)
	return took, nil
}
