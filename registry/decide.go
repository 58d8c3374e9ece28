package registry

import "github.com/carded-mcp/carded/trust"

// Decide says whether a host of the organisation may connect. It reads memory
// alone. Of the question it keeps only what [trust.Question.Wanted] allows.
func (r *Registry) Decide(actor Actor, org string, asked trust.Way) (decision trust.Decision, err error) {
	question, unreadable := asked.Question()
	now := r.now()
	err = r.view.read(now, func(s *state) error {
		if err := s.enterOrg(actor, consult, org); err != nil {
			return err
		}
		if unreadable != nil {
			return invalid(unreadable)
		}
		decision = s.catalog.Decide(org, question, now)
		return nil
	})
	if err == nil {
		r.metrics.decided(decision)
		r.usage.asked(org, question, decision, unmetBy(decision), now)
	}
	return decision, err
}
