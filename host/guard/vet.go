package guard

import (
	"time"

	"github.com/carded-mcp/carded/trust"
)

// vet lets the registry speak before monitor mode starts a command that is not approved. The
// lists hold no malware that nobody had asked about, and asking has it revoked. The lists
// still decide: this only waits for them, and never for long.
func (s *session) vet(chosen choice) choice {
	enforced := chosen.permit.Enforced()
	if chosen.locator.Command == "" || !chosen.permit.MayConnect() || enforced.MayConnect() ||
		!s.reporter(chosen.target).explain(enforced.Decision).Has(trust.ReasonRevoked) {
		return chosen
	}
	for patience := time.After(registryPatience); ; {
		changed := s.guard.Mirror.Changed()
		if now := s.choose(); !now.permit.MayConnect() || now.locator != chosen.locator {
			return now
		}
		select {
		case <-changed:
		case <-patience:
			return chosen
		case <-s.ctx.Done():
			return chosen
		}
	}
}
