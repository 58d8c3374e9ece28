package main

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/trust/hosts"
)

type exportCmd struct {
	Format string `arg:"" help:"claude-code, copilot, vscode, codex, gemini, kiro or bob."`
	Output string `short:"o" placeholder:"FILE" help:"Replace this file, in one step (default: standard output)."`
	clientFlags
}

func (c *exportCmd) Run(ctx context.Context, out *printer) error {
	if hosts.ByFormat(c.Format) == nil {
		return fmt.Errorf("the format must be one of %s", strings.Join(hosts.Formats(), ", "))
	}
	list, err := getInOrg[hosts.Allowlist](ctx, &c.clientFlags, "/allowlist", url.Values{"format": {c.Format}, "explain": {"true"}})
	if err != nil {
		return err
	}
	if c.Output == "" || c.Output == "-" {
		err = out.document(list.Content)
	} else {
		err = replaceExport(c.Output, list.Content)
	}
	if err != nil {
		return err
	}
	for _, omission := range list.LeftOut {
		out.warnf("Left out %s (%s): %s.", omission.Way, cmp.Or(omission.Server, "revoked"), omission.Reason)
	}
	out.warnf("The list allows %s. It belongs in %s.", count(list.Listed, "server"), list.Destination)
	return nil
}

// replaceExport keeps a file's mode and the link to it. A new file is readable by
// all, since hosts run as other users than the one who manages them.
func replaceExport(path, content string) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	return textfile.Write(path, []byte(content), mode)
}
