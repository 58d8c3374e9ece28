package backup_test

import (
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/mcptest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestACarriedWithdrawalEndsTheApprovalOfReportedTools(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site, tool := r.Site(), mcptest.Tool("delete", "Deletes.")
	server := r.Publish(site, site.Card())
	r.ReportTools(site.Endpoint, tool)
	r.ApproveShown(r.Review(server.ID).Reviewed, trust.Terms{})
	archive := r.Backup()
	if _, err := r.In(r.Org).WithdrawApproval(t.Context(), server.ID, v1.WithdrawalRequest{Note: "too much"}); err != nil {
		t.Fatal(err)
	}
	r.Restore(archive)
	r = r.Replica()
	r.ApproveShown(r.Review(server.ID).Reviewed, trust.Terms{})
	if d := r.ReportTools(site.Endpoint, tool); d.Verdict != trust.Review {
		t.Errorf("the withdrawn tool gets %s", d.Verdict)
	}
}
