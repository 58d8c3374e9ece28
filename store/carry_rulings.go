package store

import (
	"context"

	"github.com/carded-mcp/carded/launch"
	"github.com/carded-mcp/carded/trust"
)

// carryRuling repeats a refusal, and cuts an approval down to what its successor allows too.
func (c *carrier) carryRuling(ctx context.Context, entry *rulingEntry) error {
	var known bool
	err := c.db.QueryRow(ctx, "SELECT EXISTS (SELECT FROM approvals WHERE server_id = $1 AND org = $2 AND (id = $3 OR approved_at > $4))",
		entry.ServerID, entry.Org, entry.ID, entry.At).Scan(&known)
	if err != nil || known {
		return err
	}
	servers, err := c.LockServers(ctx, entry.ServerID)
	if err != nil || len(servers) == 0 {
		return err
	}
	if err := c.AttachRulings(ctx, servers...); err != nil {
		return err
	}
	// The version that was ruled on may not be in the backup.
	server, ruling := servers[0], entry.Ruling
	ruling.Number = min(ruling.Number, server.Number)
	baseline := server.Baseline(ruling.Org)
	switch {
	case ruling.Outcome == trust.Rejected:
		if _, err := c.AddOrganization(ctx, ruling.Org, c.now); err != nil {
			return err
		}
		c.addRuling(&c.Rejections, "approval.rejected", ruling, trust.Coverage{Refused: entry.Refused})
	case ruling.Outcome == trust.Withdrawn:
		// Even where the backup has no approval, a withdrawal keeps a policy from giving one.
		if _, err := c.AddOrganization(ctx, ruling.Org, c.now); err != nil {
			return err
		}
		c.withdraw(server, ruling)
	case baseline == nil:
	case ruling.Outcome == trust.Retired:
		release, err := launch.ParsePackage(ruling.Release)
		if at := baseline.Coverage.RetiresAt(release); err != nil || !at.IsZero() && !at.After(ruling.ExpiresAt) {
			return err
		}
		c.addRuling(&c.Retirements, "approval.retired", ruling, trust.Coverage{})
	default:
		c.narrow(server, baseline, ruling, entry.Marks)
	}
	return nil
}

func (c *carrier) narrow(server *trust.Server, baseline *trust.Baseline, later trust.Ruling, marks trust.Marks) {
	switch cut, left := baseline.Within(later.Terms, marks); left {
	case trust.LeftWhole:
	case trust.LeftPart:
		later.Number, later.Digest, later.Terms = baseline.Number, baseline.Digest, cut.Terms
		c.addRuling(&c.Narrowed, "approval.narrowed", later, cut.Coverage)
	case trust.LeftNothing:
		later.Outcome, later.Terms, later.By = trust.Withdrawn, trust.Terms{}, restoreActor
		later.Note = "The backup's approval had been replaced by one that does not allow all of it."
		c.withdraw(server, later)
	}
}

// withdraw also ends the approval of what hosts had reported, as an admin's withdrawal does.
func (c *carrier) withdraw(server *trust.Server, ruling trust.Ruling) {
	c.batch.Queue("DELETE FROM reported_facts WHERE org = $1 AND server_id = $2 AND status = $3", ruling.Org, server.ID, ReportApproved)
	ruling.Number, ruling.Digest = server.Number, server.Digest
	c.addRuling(&c.Withdrawals, "approval.withdrawn", ruling, trust.Coverage{})
}

func (c *carrier) addRuling(count *int, action string, ruling trust.Ruling, coverage trust.Coverage) {
	c.AddRuling(ruling, coverage)
	c.record(count, ruling.Org, action, ruling.ServerID)
}
