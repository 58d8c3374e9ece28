// Package wrap puts the servers in hosts' files behind the guard, and takes them out again.
// It also puts an export into the file that holds a host's other settings.
// It changes only the members that it must, and each file in one step. What it reports
// holds no value from a file but the servers' names.
package wrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
)

// Outcome is what became of a server.
type Outcome string

// The outcomes.
const (
	Wrapped Outcome = "wrapped"
	// Mended means that it was wrapped already, and named the guard by another path.
	Mended    Outcome = "mended"
	Unchanged Outcome = "unchanged"
	// Restored means that it has its old bytes back, and Unwrapped that it was written anew.
	Restored  Outcome = "restored"
	Unwrapped Outcome = "unwrapped"
	// Tracked means that it was left alone, since its file is a repository's and was not named.
	Tracked Outcome = "tracked"
	// Failed means that it was left alone, since it or its file cannot be changed faithfully.
	Failed Outcome = "failed"
)

// IsChange reports whether the entry is written differently afterwards.
func (o Outcome) IsChange() bool {
	return slices.Contains([]Outcome{Wrapped, Mended, Restored, Unwrapped}, o)
}

// Server is an entry and its outcome, or a whole file that cannot be read.
type Server struct {
	Name string `json:"name"`
	Host string `json:"host,omitempty"`
	File string `json:"file"`
	// Project is the folder that an entry in a user's file applies to.
	Project string  `json:"project,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Note says why it was left alone, or what its user should know.
	Note string `json:"note,omitempty"`
}

func serverOf(e config.Entry, outcome Outcome, note string) Server {
	return Server{Name: e.Name, Host: e.Host.ID, Project: e.Project, Outcome: outcome, Note: note}
}

func leftAlone(e config.Entry, why error) Server { return serverOf(e, Failed, sentence(why)) }

func sentence(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// Result is what became of the servers in some files, in their order.
type Result struct {
	Servers  []Server `json:"servers"`
	Warnings []string `json:"warnings,omitempty"`
	DryRun   bool     `json:"dry_run,omitzero"`
}

// Options are the choices of a run.
type Options struct {
	Guard Guard
	// HistoryDir is where the entries' old text is kept. With none, or one in a repository, nothing is kept.
	HistoryDir string
	// Named means that a person chose the files, so that those of a repository are changed too.
	Named        bool
	Undo, DryRun bool
	// Beside are the machine's other files, which are only read.
	Beside []config.File

	// split says, by name, why an entry that its host merges with others must be left alone.
	split map[string]error
}

// Run wraps the servers in files, or undoes that. A file that fails is left as it was, and stops no other.
func Run(ctx context.Context, files []config.File, o Options) Result {
	result := Result{DryRun: o.DryRun}
	if o.HistoryDir != "" && repositoryAround(o.HistoryDir) != "" {
		o.HistoryDir = ""
	}
	if !o.Undo {
		o.split = o.splitServers(ctx, files)
	}
	seen := map[string]bool{}
	for _, f := range files {
		if path, err := realPath(f.Path); err != nil || !seen[path] {
			seen[path] = true
			result.Servers = append(result.Servers, o.runOn(ctx, f)...)
		}
	}
	if !o.Undo {
		result.Warnings = o.warningsOn(result.Servers)
	}
	return result
}

func (o Options) runOn(ctx context.Context, f config.File) (servers []Server) {
	path, err := realPath(f.Path)
	if err == nil {
		servers, err = o.revise(ctx, f, path)
	}
	if err != nil && len(servers) == 0 {
		servers = []Server{{Name: filepath.Base(f.Path), Outcome: Failed, Note: sentence(fmt.Errorf("the file cannot be read: %w", err))}}
	} else if err != nil {
		leaveAll(servers, Failed, fmt.Errorf("the file cannot be changed: %w", err))
	}
	for i := range servers {
		servers[i].File = f.Path
	}
	return servers
}

func (o Options) warningsOn(servers []Server) (warnings []string) {
	has := func(outcomes ...Outcome) bool {
		return slices.ContainsFunc(servers, func(s Server) bool { return slices.Contains(outcomes, s.Outcome) })
	}
	if o.Guard.Registry == "" && has(Wrapped, Mended, Unchanged) {
		warnings = append(warnings, "This device is not enrolled, so a guard has no registry or token, and refuses its server, unless its host gives it "+
			"CARDED_URL and CARDED_TOKEN. Run `carded enroll`, or `carded wrap --undo`.")
	}
	if o.HistoryDir == "" && has(Wrapped) {
		warnings = append(warnings, "The old entries are not saved, since there is no cache directory outside a repository. --undo will write them anew.")
	}
	return warnings
}

func leaveAll(servers []Server, outcome Outcome, why error) {
	for i, s := range servers {
		if s.Outcome.IsChange() || outcome == Tracked && s.Outcome == Failed {
			servers[i].Outcome, servers[i].Note = outcome, sentence(why)
		}
	}
}

// maxTries is how often a file is read anew because its host wrote to it meanwhile.
const maxTries = 10

func (o Options) revise(ctx context.Context, f config.File, path string) (servers []Server, err error) {
	saved := historyOf(o.HistoryDir, path)
	past := saved.load()
	for range maxTries {
		if servers, err = o.reviseOnce(ctx, f, path, saved, past); !errors.Is(err, errRewritten) {
			break
		}
	}
	return servers, err
}

func (o Options) reviseOnce(ctx context.Context, f config.File, path string, saved historyFile, past history) ([]Server, error) {
	old, err := readVersion(path)
	if err != nil {
		return nil, err
	}
	d, err := f.Parse(old.data)
	if err != nil {
		return nil, err
	}
	revise := o.wrap
	if o.Undo {
		revise = undo
	}
	r, err := revise(d, past)
	if err != nil {
		return r.servers, err
	}
	// What was wrapped by name is undone without, or the repository would keep it.
	if !o.Named && len(r.servers) > 0 && (!o.Undo || len(past.Patches) == 0) {
		if why := checkUntracked(ctx, f.Path, path); why != nil {
			leaveAll(r.servers, Tracked, why)
			return r.servers, nil
		}
	}
	changed := !bytes.Equal(r.data, d.Data)
	if changed {
		err = old.checkWritable(d)
	}
	if err != nil || o.DryRun {
		return r.servers, err
	}
	if changed && !o.Undo {
		err = saved.save(r.history) // first, so that no crash leaves a change that cannot be undone
	}
	if changed && err == nil {
		err = old.replace(ctx, old.encode(d, r.data), f.Path)
	}
	if o.Undo && err == nil {
		saved.remove()
	}
	return r.servers, err
}
