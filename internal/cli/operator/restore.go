package operator

import (
	"context"
	"strconv"
	"strings"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/store/backup"
	"github.com/carded-mcp/carded/store/embedded"
	"github.com/carded-mcp/carded/trust"
)

// Restore is `carded restore`.
type Restore struct {
	File  string `arg:"" type:"path" help:"An archive from carded backup."`
	Force bool   `env:"CARDED_RESTORE_FORCE" help:"Replace the registry that is there."`
	databaseFlags
	journalFlags
}

// Run carries out the command.
func (c *Restore) Run(ctx context.Context, out *terminal.Printer) error {
	archive, err := backup.Open(c.File)
	if err != nil {
		return err
	}
	defer archive.Close()
	// Start, unlike Attach, fails while a registry has the data directory.
	return c.withDatabase(ctx, embedded.Start, func(db backup.Database) error {
		done, err := archive.Restore(ctx, db, backup.Files{KeyFile: c.keyFile(), JournalDir: c.journalDir(c.keyFile())}, c.Force)
		if err != nil {
			return err
		}
		out.Linef("Restored the backup of %s.", trust.Timestamp(archive.Taken))
		drawCarried(out, done)
		drawKeys(out, done, c.keyFile())
		if done.Held {
			drawHold(out, done.Flaws)
		}
		return nil
	})
}

func drawCarried(out *terminal.Printer, done backup.Restored) {
	from := strings.Join(done.Sources, " and ")
	switch {
	case from == "":
		return
	case done.Carried == store.Carried{}:
		out.Linef("Found nothing to carry over in %s.", from)
	default:
		out.Linef("Carried over from %s:", from)
		out.Table(carriedRows(done.Carried))
	}
	if !done.KnownUntil.IsZero() {
		out.Linef("The journal was last written at %s. If the registry was changed after that, repeat what took trust away.", trust.Timestamp(done.KnownUntil))
	}
}

func carriedRows(c store.Carried) [][]string {
	rows := [][]string{{"WHAT", "COUNT"}}
	add := func(count int, what string) {
		if count > 0 {
			rows = append(rows, []string{what, strconv.Itoa(count)})
		}
	}
	add(c.Revocations, "revocations and blocks")
	add(c.Lifted, "revocations that were lifted again")
	add(c.Widened, "revocations that had come to reach more")
	add(c.Tokens, "ended or replaced tokens")
	add(c.Enrollments, "revoked enrollments")
	add(c.Devices, "revoked devices")
	add(c.LapsedDevices, "newer devices, which must enrol again")
	add(c.BasePaths, "base paths, now turned off")
	add(c.Withdrawals, "withdrawn approvals")
	add(c.Narrowed, "narrowed approvals")
	add(c.Rejections, "rejections")
	add(c.Retirements, "retirements")
	add(c.Policies, "later policies")
	add(c.Origins, "withdrawn origins")
	add(c.Credentials, "removed credentials")
	add(c.Webhooks, "deleted webhooks")
	add(c.Keys, "rotated signing keys")
	add(c.Outdated, "changed servers, in review until seen again")
	return rows
}

func drawKeys(out *terminal.Printer, done backup.Restored, keyFile string) {
	if done.SetAside != "" {
		out.Linef("The key file that was there is now %s.", done.SetAside)
	}
	switch {
	case done.LostKey:
		out.Linef("The key was rotated after the backup, and %s lacks the new one. Put it there and restore again, or hosts that moved to it need a new pin.", keyFile)
	case done.NewerKey:
		out.Linef("%s has a newer key than the database knows. If it has signed lists, start with --key-overlap 0s.", keyFile)
	case done.Carried.Keys > 0:
		out.Linef("The rotation keeps its date, so there is no need for --key-overlap 0s.")
	}
}

func drawHold(out *terminal.Printer, flaws []string) {
	out.Linef("")
	out.Linef("The registry will hold everything for review, since revocations may have been lost.")
	for _, flaw := range flaws {
		out.Linef("  - %s", flaw)
	}
	out.Linef("Start it, and revoke again the servers and tokens that were revoked after the backup. Then, as the operator:")
	out.Linef("")
	out.Linef("  carded release-hold")
}
