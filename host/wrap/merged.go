package wrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/host/local"
)

// Codex makes one server of the entries that have one name in its files, key by key. Were only
// some of them wrapped, that server could have a command and a URL, with which Codex does not
// start at all, or the guard's program and another's arguments.

// part is one of the entries that a host merges.
type part struct {
	config.Entry
	file string
	// stays means that it is not behind the guard, and that this run will not put it there.
	stays bool
}

// splitServers returns, for each name that cannot be wrapped in any file, the reason.
func (o Options) splitServers(ctx context.Context, files []config.File) map[string]error {
	byName := map[string][]part{}
	for _, d := range mergedDocuments(slices.Concat(files, o.Beside)) {
		var planned []Server
		if slices.ContainsFunc(files, func(f config.File) bool { return local.SameFile(f.Path, d.File.Path) }) {
			trial := o
			trial.DryRun = true
			planned = trial.runOn(ctx, d.File)
		}
		for _, found := range d.Entries {
			e, _ := readEntry(d, found) // one that cannot be read is not wrapped
			willBe := slices.ContainsFunc(planned, func(s Server) bool { return s.Name == found.Name && s.Outcome.IsChange() })
			byName[found.Name] = append(byName[found.Name], part{found, d.File.Path, !willBe && !e.isWrapped()})
		}
	}
	split := map[string]error{}
	for name, parts := range byName {
		if i := slices.IndexFunc(parts, func(p part) bool { return p.needs(parts) }); i >= 0 && len(parts) > 1 {
			split[name] = fmt.Errorf("%s merges it with the entries of this name in other files, and that in %s would not fit the guard: "+
				"wrap them together, give each a command and args, or rename one", parts[i].Host.Name, parts[i].file)
		}
	}
	return split
}

// needs reports whether a part works only while the others stay as they are.
func (p part) needs(all []part) bool {
	hasCommand := p.has("command")
	switch {
	case hasCommand && p.has("args"):
		return false
	case p.stays:
		return hasCommand || slices.ContainsFunc([]string{"args", "url", "http_headers", envHeadersKey, bearerKey, "scopes", "oauth", "oauth_resource"}, p.has)
	}
	return hasCommand && slices.ContainsFunc(all, func(other part) bool { return other.has("args") })
}

func (p part) has(key string) bool { return p.Node.Get(key).Kind != config.Null }

// mergedDocuments reads, once each, the files whose host merges entries, and those of the projects that they name.
func mergedDocuments(files []config.File) (documents []*config.Document) {
	for i := 0; i < len(files); i++ {
		f := files[i]
		isRead := func(d *config.Document) bool { return local.SameFile(d.File.Path, f.Path) }
		if f.Host == nil || !f.Host.MergesEntries || slices.ContainsFunc(documents, isRead) {
			continue
		}
		if d, err := f.Read(); err == nil { // otherwise its host cannot read it either
			documents, files = append(documents, d), append(files, d.ProjectFiles()...)
		}
	}
	return documents
}
