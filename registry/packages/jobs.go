package packages

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/carded-mcp/carded/internal/wait"
	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/internal/schedule"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// AddWorkers adds the worker that makes scheduled checks.
func (p *Packages) AddWorkers(workers *river.Workers) {
	river.AddWorker(workers, river.WorkFunc(p.runCheckJob))
}

// checkJob asks for a scheduled check of a package.
type checkJob struct {
	Package string `json:"package"`
	// After is when the package had last been checked. A later check leaves this job nothing
	// to do. It is part of the job's identity, so a check that ends cannot swallow the next.
	After time.Time `json:"after"`
}

func (checkJob) Kind() string { return "check_package" }

func (p *Packages) runCheckJob(ctx context.Context, job *river.Job[checkJob]) error {
	check, err := p.store.BeginPackageCheck(ctx, job.Args.Package)
	if err != nil || check.CheckedAt.After(job.Args.After) || !p.config.Indexes.Has(launch.Package{ID: check.ID}) {
		return err
	}
	q, err := p.inquire(ctx, check)
	if err == nil {
		err = p.check(ctx, q, "")
	}
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// Schedule queues packages as they fall due, until the context ends.
func (p *Packages) Schedule(ctx context.Context) {
	for err := p.enrol(ctx); err != nil && ctx.Err() == nil; err = p.enrol(ctx) {
		p.config.Logger.Warn("cannot start to watch the packages that were listed before their index was named", "error", err)
		wait.Sleep(ctx, time.Minute)
	}
	schedule.Sweep(ctx, p.config.Interval, p.config.Logger, p.queueDue)
}

func (p *Packages) queueDue(ctx context.Context) (int, error) {
	var due []store.Package
	err := p.store.Write(ctx, func(tx *store.Tx) (err error) {
		now := p.view.Now()
		due, err = tx.ClaimDuePackages(ctx, now, now.Add(p.config.Interval), schedule.ClaimSize)
		var jobs []river.InsertManyParams
		for _, pkg := range due {
			if p.config.Indexes.Has(launch.Package{ID: pkg.ID}) {
				jobs = append(jobs, schedule.Job(checkJob{pkg.ID, pkg.CheckedAt}, pkg.CheckedAt, pkg.Slow || pkg.Failures > 0))
			}
		}
		if err == nil && len(jobs) > 0 {
			_, err = p.config.Jobs.InsertManyTx(ctx, tx.Pgx(), jobs)
		}
		return err
	})
	return len(due), err
}

// enrol has the packages of servers that no index has been asked about checked at once.
func (p *Packages) enrol(ctx context.Context) error {
	var unchecked []*trust.Server
	now := p.view.Now()
	err := p.view.Scan(ctx, now, 0, func(_ *view.State, server *trust.Server) bool {
		if server.Source == trust.SourceAdmin && !server.Watch.Checked {
			unchecked = append(unchecked, server)
		}
		return true
	})
	for i := 0; i < len(unchecked) && err == nil; i++ {
		// One transaction for each holds one package's row at a time, as a check does.
		for _, pkg := range slices.DeleteFunc(packagesRunBy(unchecked[i]), func(pkg launch.Package) bool { return !p.config.Indexes.Has(pkg) }) {
			err = errors.Join(err, p.store.Write(ctx, func(tx *store.Tx) error {
				tx.WatchPackage(pkg.ID, unchecked[i].ID, now)
				tx.CheckPackageBy(pkg.ID, now)
				return nil
			}))
		}
	}
	return err
}

// packagesRunBy returns the package that a server lists, and those of its approved releases.
func packagesRunBy(server *trust.Server) (all []launch.Package) {
	if pkg, ok := packageOf(server.Summary); ok {
		all = append(all, pkg)
	}
	if baseline := server.Baseline(server.Owner); baseline != nil {
		for _, release := range baseline.Releases() {
			if !slices.ContainsFunc(all, func(pkg launch.Package) bool { return pkg.ID == release.ID }) {
				all = append(all, release.Package)
			}
		}
	}
	return all
}
