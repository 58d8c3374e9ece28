package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/launch"
)

// Prober probes packages on one machine.
type Prober struct {
	// Machine has the package managers, and the environment that holds their settings.
	Machine local.Machine
	// NPMIndex and PyPIIndex are URLs that replace those in the package managers' settings.
	// Their user information is USER:PASSWORD, or a token alone.
	NPMIndex, PyPIIndex string
	// Isolation is empty for the best that works here. An image always runs in a container.
	Isolation Isolation
	// NodeImage and PythonImage are what npm and PyPI packages run on in a container.
	NodeImage, PythonImage string
	Limits                 Limits
	// Stderr hears the server, unfiltered, until it has worked once. It may be nil.
	Stderr io.Writer
}

// Request is one release to probe.
type Request struct {
	// Command downloads and starts the release. It may have placeholders.
	Command launch.Command
	// Content is what the registry recorded of the release. With none, nothing is checked.
	Content []card.File
	// Variables name those that get a dummy value from the start.
	Variables []string
}

// Result is what a probe saw, and how.
type Result struct {
	// Observation is whole: a part of a list is an error.
	Observation card.Observation
	Isolation   Isolation
	// Checked are the recorded digests that the installed bytes were held to. There are
	// several only where uv chose among a release's wheels.
	Checked []string
	// Dummies name the variables that had a dummy value.
	Dummies []string
}

// installed is a release that is ready to start.
type installed struct {
	// command starts the server, before its own arguments.
	command []string
	// environ holds the NAME=value that its runtime needs.
	environ []string
	checked []string
}

// ecosystem is how the packages of one type are fetched and run.
type ecosystem struct {
	install func(context.Context, *job) (installed, error)
	// options are those of its launchers that the probe honours.
	options []string
	// runtime is nil for an image, which brings its own.
	runtime *runtimeKind
}

// job is one probe under way.
type job struct {
	Prober
	plan
	content []card.File
	// scratch is a private folder, which the probe removes.
	scratch string
	jail    jail
	// indexEnviron holds the NAME=value that name the index, off the command line that others can read.
	indexEnviron []string
}

// packageDir is the only part of the scratch folder that the server sees.
func (j *job) packageDir() string { return filepath.Join(j.scratch, "package") }

// Probe installs a release and reads what it offers. It leaves no process and no file
// behind. With an error, the result still says how far the probe came.
func (p Prober) Probe(ctx context.Context, request Request) (Result, error) {
	p.Limits = p.Limits.withDefaults()
	planned, err := newPlan(request)
	if err != nil {
		return Result{}, err
	}
	scratch, err := os.MkdirTemp("", "carded-probe-")
	if err != nil {
		return Result{}, lacking("%v", err)
	}
	defer os.RemoveAll(scratch)
	j := &job{Prober: p, plan: planned, content: request.Content}
	j.scratch, err = filepath.EvalSymlinks(scratch) // npm would write a lock file with paths through the link
	if err == nil {
		err = os.Mkdir(j.packageDir(), 0o700)
	}
	if err != nil {
		return Result{}, lacking("%v", err)
	}
	if j.jail, err = j.chooseJail(ctx); err != nil {
		return Result{}, err
	}
	result := Result{Isolation: j.jail.isolation()}
	release, err := j.install(ctx)
	if err != nil {
		return result, fmt.Errorf("installing %s: %w", j.launch.Package, err)
	}
	result.Checked = release.checked
	result.Observation, err = j.observe(ctx, release)
	result.Dummies = slices.Sorted(slices.Values(j.dummies))
	return result, err
}
