package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	v1 "github.com/carded-mcp/carded/api/v1"
)

const installPeers = "npm install --prefix bin/peers --ignore-scripts mcp-remote@0.18.3 supergateway@4.0.0"

// bridge is a program that serves a remote server over stdio, with what its runs took.
type bridge struct {
	name          string
	argv, env     []string
	starts, calls []time.Duration
	// peaks are of resident memory, and owns of the part that no other process shares.
	peaks, owns []uint64
}

// measureGuard runs the guard and its peers in turn, so that all meet the same machine.
func (b *bench) measureGuard(ctx context.Context) error {
	const runs = 15
	live, err := b.startFleetServer(ctx)
	defer live.stop()
	if err != nil {
		return err
	}
	small, err := b.operator.CreateOrganization(ctx, fmt.Sprint("small", time.Now().Unix()))
	if err != nil {
		return err
	}
	token, err := b.operator.CreateToken(ctx, v1.TokenRequest{Name: "host", Role: v1.Host, Org: small.Name})
	if err = errors.Join(err, approve(ctx, b.operator.In(small.Name), live.ID)); err != nil {
		return err
	}
	guardWith := func(name, token string) *bridge {
		return &bridge{name: name, argv: []string{b.Carded, "guard", "--no-keyring", live.endpoint}, env: []string{"CARDED_URL=" + b.URL, "CARDED_TOKEN=" + token}}
	}
	bridges := []*bridge{guardWith("The guard, 20,000 approved", b.hostToken), guardWith("The guard, one approved", token.Secret)}
	if _, err := os.Stat(b.Peers); err != nil {
		fmt.Fprintln(os.Stderr, "for the guard's peers, first run:", installPeers)
	} else {
		bridges = append(bridges,
			&bridge{name: "mcp-remote", argv: []string{"node", filepath.Join(b.Peers, ".bin/mcp-remote"), live.endpoint, "--allow-http", "--silent"}},
			&bridge{name: "supergateway", argv: []string{"node", filepath.Join(b.Peers, ".bin/supergateway"), "--streamableHttp", live.endpoint, "--logLevel", "none"}})
	}
	for range runs {
		for _, each := range bridges {
			if err := each.run(ctx, b.path("home")); err != nil {
				return fmt.Errorf("%s: %w", each.name, err)
			}
		}
	}
	for _, each := range bridges {
		printRow(each.name+": start, call", short(median(each.starts))+", "+short(median(each.calls)), "", "")
		printRow(each.name+": peak memory, and its own", fmt.Sprintf("%.1f MB, %.1f MB", float64(median(each.peaks))/1e6, float64(median(each.owns))/1e6), "", "")
	}
	return nil
}

// run times the start until the first list of tools, and then some calls.
func (br *bridge) run(ctx context.Context, home string) error {
	const calls = 200
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, br.argv[0], br.argv[1:]...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, br.env...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	began := time.Now()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	defer func() {
		cancel()
		_ = cmd.Wait() // it was killed
	}()
	h := newStdioHost(out, in)
	if err := h.greet(); err != nil {
		return err
	}
	br.starts = append(br.starts, time.Since(began))
	for range calls {
		began = time.Now()
		if err := h.call(); err != nil {
			return err
		}
		br.calls = append(br.calls, time.Since(began))
	}
	process, err := procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		return err
	}
	status, err := process.NewStatus()
	br.peaks, br.owns = append(br.peaks, status.VmHWM), append(br.owns, status.RssAnon)
	return err
}

func median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
