package hosts

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/carded-mcp/carded/internal/cli/remote"
	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/internal/plural"
	"github.com/carded-mcp/carded/internal/textfile"
	formats "github.com/carded-mcp/carded/trust/hosts"
)

// Export is `carded export`.
type Export struct {
	Format string `arg:"" help:"claude-code, copilot, vscode, codex, gemini, kiro or bob."`
	Output string `short:"o" placeholder:"FILE" help:"Replace this file, in one step (default: standard output)."`
	remote.Flags
}

// Run carries out the command.
func (c *Export) Run(ctx context.Context, out *terminal.Printer) error {
	if formats.ByFormat(c.Format) == nil {
		return fmt.Errorf("the format must be one of %s", strings.Join(formats.Formats(), ", "))
	}
	list, err := c.Client().Export(ctx, c.Format)
	if err != nil {
		return err
	}
	if c.Output == "" || c.Output == "-" {
		err = out.Document(list.Content)
	} else {
		err = replaceExport(c.Output, list.Content)
	}
	if err != nil {
		return err
	}
	for _, omission := range list.LeftOut {
		out.Warnf("Left out %s (%s): %s.", omission.Locator, cmp.Or(omission.Server, "revoked"), omission.Reason)
	}
	out.Warnf("The list allows %s. It belongs in %s.", plural.Count(list.Listed, "server"), list.Destination)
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
