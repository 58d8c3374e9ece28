package index

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"
	"golang.org/x/sync/errgroup"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

// An npmDependency is a requirement, with where it comes from.
type npmDependency struct {
	card.Dependency
	// from is the package on the index and its range. It is zero for what comes from elsewhere.
	from     launch.Package
	optional bool
	// indirect ones are in a shrinkwrap only, and are listed only if they are scripted.
	indirect bool
}

var (
	// npmRange is a version, range or tag, as opposed to a URL, a repository or a path.
	npmRange = regexp.MustCompile(`^[^/:\\.][^/:\\]*$|^$`)
	npmFile  = regexp.MustCompile(`(?i)\.(tgz|tar|tar\.gz)$`)
	userInfo = regexp.MustCompile(`(https?://)[^/]*@`)
)

// dependency names an alias, a repository, a URL or a path by its source too, so that a
// change of source is another dependency. What no index describes counts as scripted:
// npm builds a repository, and an archive may hold anything.
func (r requirement) dependency() npmDependency {
	d := npmDependency{Dependency: card.Dependency{Name: r.name, Range: r.spec}, optional: r.optional}
	name := r.name
	if aliased, ok := strings.CutPrefix(r.spec, "npm:"); ok {
		name, d.Range = splitSpec(aliased)
		d.Name += "@npm:" + name
	}
	pkg, ok := launch.PackageFromSpec(packageurl.TypeNPM, name+"@")
	if !ok || !plainName.MatchString(name) || !npmRange.MatchString(d.Range) || npmFile.MatchString(d.Range) {
		d.Dependency = card.Dependency{Name: r.name + "@" + userInfo.ReplaceAllString(r.spec, "$1"), Scripted: true}
		return d
	}
	d.from = at(pkg, d.Range)
	return d
}

// dependencies returns those of the index's manifest and of the archive, each once.
func (n npm) dependencies(ctx context.Context, listed npmManifest, archive *npmArchive) ([]card.Dependency, error) {
	var all []npmDependency
	listedBundles, archiveBundles := listed.bundles(), archive.manifest.bundles()
	for _, r := range slices.Concat(listed.requirements(), archive.manifest.requirements()) {
		d := r.dependency()
		// The scripts of what is bundled are among the release's own.
		if listedBundles(r.name) && archiveBundles(r.name) && archive.seen["node_modules/"+strings.ToLower(r.name)+"/package.json"] {
			d.from = launch.Package{}
		}
		all = append(all, d)
	}
	for _, locked := range archive.locked {
		if (locked.InBundle.value || locked.Bundled.value) && archive.bundledNames[strings.ToLower(locked.installedAs)] {
			continue
		}
		r, host := locked.requirement()
		d := r.dependency()
		d.indirect, d.Scripted = d.Name == r.name, d.Scripted || locked.HasInstallScript.value
		all = append(all, d)
		if host != "" && host != n.url.Host {
			all = append(all, npmDependency{Dependency: card.Dependency{Name: shrinkwrapFile + "@" + host}})
		}
	}
	if err := n.findScripted(ctx, all); err != nil {
		return nil, err
	}
	var joined []card.Dependency
	for _, d := range all {
		if d.Scripted || !d.indirect {
			joined = append(joined, d.Dependency)
		}
	}
	return joinDependencies(joined), nil
}

// findScripted asks the index about each package once.
func (n npm) findScripted(ctx context.Context, all []npmDependency) error {
	byPackage := map[string][]*npmDependency{}
	for i, d := range all {
		if d.from.ID != "" {
			byPackage[d.from.ID] = append(byPackage[d.from.ID], &all[i])
		}
	}
	if len(byPackage) > maxFacts || len(all) > 10*maxFacts {
		return tooManyFacts()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for id, uses := range byPackage {
		group.Go(func() error {
			doc, err := n.list(ctx, launch.Package{ID: id}, npmShortForm, Memory{})
			if err != nil && !ErrorOf(err).Missing() {
				return dependencyUnknown(uses[0], ErrorOf(err))
			}
			for _, d := range uses {
				version := doc.resolve(d.from)
				// An install leaves out an optional one that the index does not have.
				if version == "" && !d.optional {
					return dependencyUnknown(d, noSuchVersion(d.from))
				}
				d.Scripted = d.Scripted || doc.scripted[version]
			}
			return nil
		})
	}
	return group.Wait()
}

func dependencyUnknown(d *npmDependency, cause *Error) *Error {
	e := problemf(ProblemDependencyUnknown, "cannot tell whether the dependency %s has an install script: %s", card.Quote(d.Name), cause)
	e.RetryAfter = cause.RetryAfter
	return e
}
