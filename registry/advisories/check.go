package advisories

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/registry/view"
	"github.com/carded-mcp/carded/trust"
)

// How long a caller waits for the sources. After that it goes by the stored records.
const (
	hostPatience  = 1500 * time.Millisecond
	adminPatience = 10 * time.Second
)

// maxRecognised bounds the packages of one question that are looked up.
const maxRecognised = 8

// Asked notes the packages that a host asked about. Where the host is about to be allowed one that
// has not been looked up, that is done first. It then reports true, and the question must be decided again.
func (a *Advisories) Asked(org string, q trust.Question, d trust.Decision) bool {
	if len(a.sources) == 0 {
		return false
	}
	packages, firstIsCertain := q.Packages()
	// What a person approved does not wait for a source, after a restart either.
	goal := applied
	if d.WouldBe != "" {
		goal = tried
	}
	var unknown []use
	for i, pkg := range packages[:min(len(packages), maxRecognised)] {
		if u := useOf(org, pkg); a.known.want(u, i > 0 || !firstIsCertain) < goal {
			unknown = append(unknown, u)
		}
	}
	// While the database is away, decisions go on from memory.
	return len(unknown) > 0 && d.Verdict == trust.Allow && a.await(context.Background(), unknown, hostPatience) == nil
}

// LookUp is [Advisories.Asked] for packages that a host may start whatever the decision, as a
// guard does that only monitors. It returns once this replica decides by their advisories.
func (a *Advisories) LookUp(ctx context.Context, org string, packages []launch.Package) {
	if len(a.sources) == 0 {
		return
	}
	var unknown []use
	for _, pkg := range packages {
		goal := tried
		_ = a.view.Read(a.view.Now(), func(s *view.State) error { // a replica in doubt signs nothing
			if s.Catalog.ApprovesRelease(org, pkg) {
				goal = applied
			}
			return nil
		})
		if u := useOf(org, pkg); a.known.want(u, false) < goal {
			unknown = append(unknown, u)
		}
	}
	if len(unknown) > 0 {
		_ = a.await(ctx, unknown, hostPatience) // as for a decision, a failure leaves what is stored
	}
}

// Check has the sources asked about a server's packages, and returns once this replica decides by what
// they say. Unless afresh, it does nothing where that has been done. A source that fails is no error.
func (a *Advisories) Check(ctx context.Context, server *trust.Server, afresh bool) error {
	if len(a.sources) == 0 {
		return nil
	}
	uses := listedBy(server)
	if len(uses) == 0 || !afresh && a.known.have(tried, uses) {
		return nil
	}
	if err := a.scan(ctx); err != nil {
		return err
	}
	return a.await(ctx, uses, adminPatience)
}

// check is a caller's question about some uses.
type check struct {
	uses []use
	done chan error
}

// await leaves the asking to a checker, so that a caller who gives up does not make a source seem to fail.
func (a *Advisories) await(ctx context.Context, uses []use, patience time.Duration) error {
	c := check{uses, make(chan error, 1)}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case a.checks <- c:
	case <-waiting.Done():
	}
	select {
	case err := <-c.done:
		return err
	case <-waiting.Done():
	}
	applying, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return a.apply(applying, namesOf(uses))
}

func (a *Advisories) answerChecks(ctx context.Context) {
	for {
		select {
		case c := <-a.checks:
			c.done <- a.check(ctx, namesOf(c.uses))
		case <-ctx.Done():
			return
		}
	}
}

// checkNewUses checks what nobody waits for, and what a source failed to answer.
func (a *Advisories) checkNewUses(ctx context.Context) error {
	uses := a.known.short(checked)
	if len(uses) == 0 {
		return nil
	}
	// While one source cannot answer, the others are asked only about what is new.
	if slices.ContainsFunc(a.sources, (*source).isSilent) {
		uses = a.known.short(tried)
	}
	return a.check(ctx, namesOf(uses))
}

// check asks every source about some packages, and acts on all that is then stored.
func (a *Advisories) check(ctx context.Context, names []string) error {
	// Only a use that was known before the sources were asked can count as checked.
	uses := map[use]grounds{}
	for _, name := range names {
		maps.Copy(uses, a.known.of(name))
	}
	if len(uses) == 0 {
		return nil
	}
	unanswered := make([][]string, len(a.sources))
	var asking sync.WaitGroup
	for i, s := range a.sources {
		asking.Go(func() { unanswered[i] = a.consult(ctx, s, names) })
	}
	asking.Wait()
	if err := a.apply(ctx, names); err != nil {
		return err
	}
	a.known.advance(uses, tried)
	open := slices.Sorted(slices.Values(slices.Concat(unanswered...)))
	maps.DeleteFunc(uses, func(u use, _ grounds) bool {
		_, isOpen := slices.BinarySearch(open, u.pkg.ID)
		return isOpen
	})
	a.known.advance(uses, checked)
	return nil
}
