package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/internal/sandbox"
	"github.com/carded-mcp/carded/trust"
)

// Probe is `carded probe`.
type Probe struct {
	Servers []string `arg:"" optional:"" name:"server" help:"The id, name or package URL of a server that has a candidate."`
	Pending bool     `help:"Probe every candidate that nobody has run."`
	Verbose bool     `help:"Show the servers' error output."`
	SandboxFlags
	remote.Flags
}

// Help is shown above the flags.
func (*Probe) Help() string {
	return "Each release is installed without running its scripts, checked against the registry's digest, and started with no network, home or environment. " +
		"It exits 1 if a probe failed and was reported, and 2 if one could not be made or reported."
}

// probeOutcome is what became of one server.
type probeOutcome struct {
	Name string `json:"name"`
	// Probe is the registry's record. Error says why there is none.
	Probe *trust.Probe `json:"probe,omitempty"`
	Error string       `json:"error,omitempty"`
}

func (o probeOutcome) status() terminal.ExitStatus {
	switch {
	case o.Probe == nil:
		return terminal.ExitError
	case o.Probe.Failure != "":
		return terminal.ExitNo
	}
	return 0
}

// Run carries out the command. What goes wrong with one server does not stop the rest.
func (c *Probe) Run(ctx context.Context, out *terminal.Printer) error {
	if c.Pending == (len(c.Servers) > 0) || slices.Contains(c.Servers, "") {
		return errors.New("give either servers or --pending")
	}
	prober, err := c.prober()
	if err != nil {
		return err
	}
	if c.Verbose {
		prober.Stderr = out.Diagnostics()
	}
	if c.Pending {
		c.Servers = []string{""}
	}
	outcomes, status := []probeOutcome{}, terminal.ExitStatus(0)
	note := func(outcome probeOutcome) {
		outcomes, status = append(outcomes, outcome), max(status, outcome.status())
		if !c.JSON {
			drawProbe(out, outcome)
		}
	}
	for _, server := range c.Servers {
		candidates, err := c.Client().ProbeCandidates(ctx, server)
		switch {
		case err != nil && len(c.Servers) == 1:
			return err
		case err != nil:
			note(probeOutcome{Name: server, Error: c.Advise(err).Error()})
		}
		for _, candidate := range candidates {
			outcome := c.probe(ctx, prober, candidate)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			note(outcome)
		}
	}
	err = out.Result(c.JSONFlag, map[string][]probeOutcome{"probes": outcomes}, func() {
		if len(outcomes) == 0 {
			out.Linef("No candidate waits for a probe.")
		}
	})
	if err == nil && status != 0 {
		return status
	}
	return err
}

// probe runs a candidate, and reports all that is the candidate's own doing.
func (c *Probe) probe(ctx context.Context, prober sandbox.Prober, candidate v1.ProbeCandidate) probeOutcome {
	run, observation, err := c.observe(ctx, prober, candidate.ProbeTarget)
	if errors.Is(err, sandbox.ErrMachine) {
		return probeOutcome{Name: candidate.Name, Error: err.Error()}
	}
	report := v1.ProbeReport{ServerID: candidate.ServerID, Digest: candidate.Digest, ProbeRun: run, Observation: observation}
	if err != nil {
		report.Failure = strings.ToValidUTF8(err.Error(), "")
	}
	record, err := c.Client().ReportProbe(ctx, report)
	if apiclient.HasStatus(err, http.StatusRequestEntityTooLarge) || apiclient.HasStatus(err, http.StatusBadRequest) {
		// Unless that is recorded, the candidate stays pending for ever.
		report.Observation, report.Failure = nil, "the registry refused what the server showed: "+err.Error()
		record, err = c.Client().ReportProbe(ctx, report)
	}
	if err != nil {
		return probeOutcome{Name: candidate.Name, Error: fmt.Sprint("the report was not stored: ", err)}
	}
	return probeOutcome{Name: candidate.Name, Probe: &record}
}

func drawProbe(out *terminal.Printer, outcome probeOutcome) {
	switch probe := outcome.Probe; {
	case probe == nil:
		out.Warnf("%s: %s", outcome.Name, outcome.Error)
	case probe.Failure != "":
		out.Linef("%s: the probe of %s failed, which the review now says: %s", outcome.Name, probe.Package, probe.Failure)
	default:
		out.Linef("%s: %s showed %s.", outcome.Name, probe.Package, plural.Count(len(probe.Tools), "tool"))
		out.Lines("  ", describeRun(probe.ProbeRun))
	}
}
