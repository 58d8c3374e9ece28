package asked

import (
	"context"

	"github.com/carded-mcp/carded/store"
)

// ConcealStored takes the keys out of the addresses that an earlier release stored, and
// keeps their counts.
func (c *Counter) ConcealStored(ctx context.Context) error {
	subjects, err := c.store.AskedSubjects(ctx, endpointPrefix)
	if err != nil {
		return err
	}
	return c.store.Write(ctx, func(tx *store.Tx) error {
		for _, subject := range subjects {
			locator, _ := LocatorOf(subject)
			if concealed := locator.Concealed(); concealed != locator {
				tx.MoveAsked(subject, SubjectOf(concealed))
			}
		}
		return nil
	})
}
