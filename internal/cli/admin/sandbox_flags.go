package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler/index"
	"github.com/carded-mcp/carded/host/local"
	"github.com/carded-mcp/carded/internal/cli/source"
	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/trust"
)

// SandboxFlags say how a downloaded package is probed.
type SandboxFlags struct {
	NoSandbox   bool     `env:"-" xor:"sandbox" help:"Run the package with your own files and network. The review says so."`
	Container   bool     `xor:"sandbox" help:"Use Docker or Podman even where bubblewrap works."`
	Env         []string `placeholder:"NAME" help:"Give a variable a dummy value. Those that the server's error output names get one anyway."`
	NodeImage   string   `default:"node:24-slim" placeholder:"IMAGE" help:"What an npm package runs on in a container (default: ${default})."`
	PythonImage string   `default:"python:3.13-slim" placeholder:"IMAGE" help:"What a PyPI package runs on in a container (default: ${default})."`
	source.IndexFlags
}

// prober refuses flags that are wrong, before anything is fetched.
func (f *SandboxFlags) prober() (sandbox.Prober, error) {
	p := sandbox.Prober{Machine: local.Here(local.Settings{}), NodeImage: f.NodeImage, PythonImage: f.PythonImage}
	if i := slices.IndexFunc(f.Env, func(name string) bool { return !sandbox.MayHaveDummy(name) }); i >= 0 {
		return p, fmt.Errorf("--env number %d is not the name of a variable without a value, or it changes what code runs", i+1) // it may hold a secret
	}
	switch {
	case f.NoSandbox:
		p.Isolation = sandbox.None
	case f.Container:
		p.Isolation = sandbox.Container
	}
	settings, err := f.IndexSettings()
	for _, setting := range settings {
		switch setting.Type {
		case index.NPM:
			p.NPMIndex = setting.InstallURL()
		case index.PyPI:
			p.PyPIIndex = setting.InstallURL()
		}
	}
	return p, err
}

// observe probes a release. Even with an error it says how far it came.
func (f *SandboxFlags) observe(ctx context.Context, p sandbox.Prober, target v1.ProbeTarget) (trust.ProbeRun, jsontext.Value, error) {
	result, err := p.Probe(ctx, sandbox.Request{Command: target.Command, Content: target.Content, Variables: slices.Concat(target.Variables, f.Env)})
	run := trust.ProbeRun{Isolation: string(result.Isolation), Checked: result.Checked, Dummies: result.Dummies}
	if err != nil {
		return run, nil, err
	}
	observation, err := result.Observation.Marshal()
	return run, observation, err
}

// describeRun says in sentences how a release was run.
func describeRun(run trust.ProbeRun) []string {
	lines := []string{"It ran in a sandbox (" + run.Isolation + ").", "Its bytes were checked against " + strings.Join(run.Checked, ", ") + "."}
	if run.Isolation == trust.NoIsolation {
		lines[0] = "It ran with no sandbox."
	}
	if len(run.Checked) == 0 {
		lines[1] = "There was no digest to check, since the registry has no index for it."
	}
	if len(run.Dummies) > 0 {
		lines = append(lines, "It had dummy values for "+strings.Join(run.Dummies, ", ")+".")
	}
	return lines
}
