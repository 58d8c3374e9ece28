package view

import (
	"testing"
	"time"

	"github.com/carded-mcp/carded/registry/internal/ids"
	"github.com/carded-mcp/carded/store"
)

func TestOnlyEndedSessionsLeaveMemory(t *testing.T) {
	t.Parallel()
	now, s := time.Now(), newState()
	kept := map[*store.Token]bool{
		{ID: ids.New(ids.Session), ExpiresAt: now.Add(time.Hour)}:  true,
		{ID: ids.New(ids.Session), ExpiresAt: now.Add(-time.Hour)}: false,
		{ID: ids.New("tok"), ExpiresAt: now.Add(-time.Hour)}:       true,
	}
	for token := range kept {
		token.Hash = ids.HashSecret(token.ID)
		s.putToken(token)
	}
	s.forgetSessions(now)
	for token, want := range kept {
		if byID, byHash := s.Tokens[token.ID] != nil, s.TokensByHash[token.Hash] != nil; byID != want || byHash != want {
			t.Errorf("%s, expiring at %s: kept by id %t and by hash %t, want %t", token.ID, token.ExpiresAt, byID, byHash, want)
		}
	}
}
