package registry

import (
	"testing"
	"time"
)

func TestOnlyEndedSessionsLeaveMemory(t *testing.T) {
	t.Parallel()
	now, s := time.Now(), newState(Openness{}, 0)
	kept := map[*Token]bool{
		{ID: newID(sessionPrefix), ExpiresAt: now.Add(time.Hour)}:  true,
		{ID: newID(sessionPrefix), ExpiresAt: now.Add(-time.Hour)}: false,
		{ID: newID("tok"), ExpiresAt: now.Add(-time.Hour)}:         true,
	}
	for token := range kept {
		token.Hash = hashSecret(token.ID)
		s.putToken(token)
	}
	s.forgetSessions(now)
	for token, want := range kept {
		if byID, byHash := s.tokens[token.ID] != nil, s.tokensByHash[token.Hash] != nil; byID != want || byHash != want {
			t.Errorf("%s, expiring at %s: kept by id %t and by hash %t, want %t", token.ID, token.ExpiresAt, byID, byHash, want)
		}
	}
}
