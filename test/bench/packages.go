package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/indextest"
	"github.com/carded-mcp/carded/test/testkit/npmtest"
)

const (
	watchedPackages = 5000
	// releasesEach makes a package's document, and what is remembered of it, of a usual size.
	releasesEach = 10
)

// measurePackages rechecks approved packages at an index where nothing has changed.
func (b *bench) measurePackages(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	npm := npmtest.Start()
	defer npm.Close()
	if err := b.restart(ctx, "--package-index="+npm.Setting(), "--rate-limit-token=0"); err != nil {
		return err
	}
	// A kept database has the packages of earlier runs, which this index has not.
	prefix := fmt.Sprintf("watched-%d-", time.Now().Unix())
	admins, adding := errgroup.WithContext(ctx)
	admins.SetLimit(crawlWorkers)
	for i := range watchedPackages {
		admins.Go(func() error { return b.watch(adding, npm, fmt.Sprint(prefix, i)) })
	}
	if err := admins.Wait(); err != nil {
		return err
	}

	for _, name := range []string{"First recheck of packages after their approval", "Recheck of unchanged packages"} {
		before := len(npm.Requests())
		c, err := b.meter.measure(func() (int, error) { return b.recheck(ctx, "pkg:npm/"+prefix) })
		if err != nil {
			return err
		}
		b.printCost(name, c)
		printTime(fmt.Sprintf("  all %d, with the wait for the schedule", c.count), c.wall)
		printRow("  requests for each", fmt.Sprintf("%.2f", float64(len(npm.Requests())-before)/float64(c.count)), "", "")
	}
	return nil
}

// watch publishes a package, and adds and approves its newest release.
func (b *bench) watch(ctx context.Context, npm *npmtest.Index, name string) error {
	archive := indextest.Pack(indextest.Entry{Path: "package/package.json", Content: fmt.Sprintf(`{"name":%q}`, name)})
	for minor := range releasesEach {
		npm.Publish(npmtest.Release{Name: name, Version: fmt.Sprintf("1.%d.0", minor), Archive: archive})
	}
	server, err := b.operator.AddLocalServer(ctx, v1.LocalServerRequest{Package: "pkg:npm/" + name})
	if err != nil {
		return err
	}
	if server.Release == nil {
		return fmt.Errorf("%s has no release: %q", name, server.Watch.Describe())
	}
	_, err = b.operator.Approve(ctx, v1.ApprovalRequest{Reviewed: v1.Reviewed{ServerID: server.ID, Digest: server.Digest}})
	return err
}

// recheck makes some packages due, and waits until a check of each is stored without failure.
func (b *bench) recheck(ctx context.Context, prefix string) (done int, err error) {
	since := time.Now()
	_, err = b.db.Pool().Exec(ctx, "UPDATE packages SET next_check_at = now() WHERE starts_with(id, $1)", prefix)
	for done < watchedPackages && err == nil {
		time.Sleep(100 * time.Millisecond)
		err = b.db.Pool().QueryRow(ctx, "SELECT count(*) FROM packages WHERE starts_with(id, $1) AND checked_at > $2 AND failures = 0", prefix, since).Scan(&done)
	}
	return done, err
}
