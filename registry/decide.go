package registry

import "github.com/carded-mcp/carded/trust"

// Question is a host's question as it arrives. Exactly one field is set.
type Question struct{ URL, Package, Command string }

// Decide says whether a host of the organisation may connect. It reads memory
// alone, and neither stores nor logs the question.
func (r *Registry) Decide(actor Actor, org string, asked Question) (decision trust.Decision, err error) {
	question, unreadable := trust.ParseQuestion(asked.URL, asked.Package, asked.Command)
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		if err := s.enter(actor, consult, org); err != nil {
			return err
		}
		if unreadable != nil {
			return invalid(unreadable)
		}
		decision = s.catalog.Decide(org, question, now)
		r.metrics.decisions[decision.Verdict].Inc()
		return nil
	})
	return decision, err
}
