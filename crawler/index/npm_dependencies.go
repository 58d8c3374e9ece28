package index

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/launch"
)

var (
	// npmRange is a version, range or tag, as opposed to a URL, a repository or a path.
	npmRange = regexp.MustCompile(`^[^/:\\.][^/:\\]*$|^$`)
	npmFile  = regexp.MustCompile(`(?i)\.(tgz|tar|tar\.gz)$`)
)

// dependency names an alias by its target too, so that another target is another dependency.
func (r requirement) dependency() dependency {
	d := dependency{Dependency: card.Dependency{Name: r.name, Range: r.spec}, optional: r.optional}
	name := r.name
	if aliased, ok := strings.CutPrefix(r.spec, "npm:"); ok {
		name, d.Range = splitSpec(aliased)
		d.Name += "@npm:" + name
	}
	pkg, ok := launch.PackageFromSpec(packageurl.TypeNPM, name+"@")
	if !ok || !plainName.MatchString(name) || !npmRange.MatchString(d.Range) || npmFile.MatchString(d.Range) {
		return fromElsewhere(r.name, r.spec)
	}
	d.from = at(pkg, d.Range)
	return d
}

// dependencies returns those of the index's manifest and of the archive, each once.
func (n npm) dependencies(ctx context.Context, listed npmManifest, archive *npmArchive) ([]card.Dependency, error) {
	var all []dependency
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
		r, index := locked.requirement()
		d := r.dependency()
		d.indirect, d.Scripted = d.Name == r.name, d.Scripted || locked.HasInstallScript.value
		all = append(all, d)
		if index != "" && index != n.URL() {
			all = append(all, dependency{Dependency: card.Dependency{Name: shrinkwrapFile + "@" + index}})
		}
	}
	return resolveDependencies(ctx, all, func(ctx context.Context, pkg launch.Package) (scriptLister, error) {
		return n.list(ctx, pkg, npmShortForm, Memory{})
	})
}
