package review

import (
	"fmt"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

// probeRemarks says how the last probe went, where that bears on the tools that are shown.
func (m *material) probeRemarks() (remarks []string) {
	probe := m.probe
	if !probe.IsOf(m.server) {
		return nil
	}
	subject := fmt.Sprintf("The probe by %s at %s", card.Printable(probe.By), trust.Timestamp(probe.At))
	if probe.Failure != "" {
		next := "It is not tried again unless you run `carded probe " + probe.ServerID + "`."
		if !probe.RetryAt.IsZero() {
			next = "It is pending again from " + trust.Timestamp(probe.RetryAt) + "."
		}
		remarks = append(remarks, fmt.Sprintf("%s failed. %s The cause, in the worker's and the server's words: %s", subject, next, card.Printable(probe.Failure)))
	}
	if probe.Isolation == trust.NoIsolation {
		remarks = append(remarks, subject+" used no sandbox, so the package could have changed its report.")
	}
	if probe.Failure == "" && len(probe.Dummies) > 0 {
		remarks = append(remarks, fmt.Sprintf("The probe gave dummy values to %s. With real ones the server may offer more, which a guard reports.", some(probe.Dummies)))
	}
	return remarks
}
