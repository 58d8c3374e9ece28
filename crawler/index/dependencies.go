package index

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// A dependency is one that a release states, with where it comes from.
type dependency struct {
	card.Dependency
	// from is the package on the index and its range. It is zero for what comes from elsewhere.
	from launch.Package
	// optional means that an install can go on without it.
	optional bool
	// indirect ones are in a lock file only, and are listed only if they are scripted.
	indirect bool
}

// A scriptLister is a package's document. The zero value has no versions.
type scriptLister interface {
	Resolve(pkg launch.Package) (Version, error)
	isScripted(version string) bool
}

// resolveDependencies finds out which are scripted, asking about each package once. It
// fails if it cannot tell for one of them.
func resolveDependencies(ctx context.Context, all []dependency, list func(context.Context, launch.Package) (scriptLister, error)) ([]card.Dependency, error) {
	byPackage := map[string][]*dependency{}
	for i, d := range all {
		if d.from.ID != "" {
			byPackage[d.from.ID] = append(byPackage[d.from.ID], &all[i])
		}
	}
	if len(byPackage) > maxFacts || len(all) > maxRequirements {
		return nil, tooManyFacts()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for id, uses := range byPackage {
		group.Go(func() error {
			doc, err := list(ctx, launch.Package{ID: id})
			if err != nil && !ErrorOf(err).Missing() {
				return dependencyUnknown(uses[0], ErrorOf(err))
			}
			for _, d := range uses {
				if ctx.Err() != nil {
					return ErrorOf(ctx.Err())
				}
				listed, err := doc.Resolve(d.from)
				if err != nil && !d.optional {
					return dependencyUnknown(d, ErrorOf(err))
				}
				d.Scripted = d.Scripted || doc.isScripted(listed.Version)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var listed []card.Dependency
	for _, d := range all {
		if d.Scripted || !d.indirect {
			listed = append(listed, d.Dependency)
		}
	}
	return joinDependencies(listed), nil
}

func dependencyUnknown(d *dependency, cause *Error) *Error {
	e := problemf(ProblemDependencyUnknown, "cannot tell whether the dependency %s has an install script: %s", card.Quote(d.Name), cause)
	e.RetryAfter = cause.RetryAfter
	return e
}

var userInfo = regexp.MustCompile(`(https?://)[^/]*@`)

// fromElsewhere names a dependency by its source too, so that another source is another
// dependency. No index describes it, and a repository is built, so it counts as scripted.
func fromElsewhere(name, source string) dependency {
	return dependency{Dependency: card.Dependency{Name: name + "@" + userInfo.ReplaceAllString(source, "$1"), Scripted: true}}
}

// joinDependencies sorts them, and makes one of those that share a name: it has each
// of their ranges, and is scripted if any is.
func joinDependencies(all []card.Dependency) (joined []card.Dependency) {
	slices.SortFunc(all, func(a, b card.Dependency) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Range, b.Range))
	})
	for i, d := range all {
		if i == 0 || d.Name != all[i-1].Name {
			joined = append(joined, d)
			continue
		}
		last := &joined[len(joined)-1]
		last.Scripted = last.Scripted || d.Scripted
		if d.Range != all[i-1].Range {
			last.Range = cmp.Or(last.Range, "*") + " || " + d.Range
		}
	}
	return joined
}
