package present

import (
	"time"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/cli/terminal"
)

// Signer prints who made a valid signature, from what and when.
func Signer(out *terminal.Printer, sig card.Signature) {
	for _, detail := range []struct{ label, value string }{
		{"Signer", sig.String()},
		{"Repository", sig.Repository},
		{"Ref", sig.Ref},
		{"Commit", sig.Commit},
		{"Signed at", sig.SignedAt.Format(time.RFC3339)},
	} {
		if detail.value != "" {
			out.Linef("  %-10s  %s", detail.label, detail.value)
		}
	}
	if sig.LogIndex != nil {
		out.Linef("  %-10s  %d", "Log index", *sig.LogIndex)
	}
}
