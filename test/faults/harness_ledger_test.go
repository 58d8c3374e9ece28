//go:build linux || darwin

package faults

import (
	"crypto/rand"
	"fmt"
	"sync"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/trust"
)

// A ledger makes writes, and remembers those that were acknowledged.
type ledger struct {
	mu       sync.Mutex
	revoked  []string
	versions []v1.Server
	approved []trust.Ruling
}

func (l *ledger) revoke(r *replica) error {
	endpoint := newEndpoint()
	err := r.revoke(endpoint)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.revoked = append(l.revoked, endpoint)
	}
	return err
}

// release publishes a new version, has it crawled and approves it.
func (l *ledger) release(r *replica, p *publisher, originID string) error {
	p.publish("tool_" + rand.Text())
	server, err := r.crawl(originID)
	if err != nil {
		return err
	}
	approval, err := r.approve(server)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.versions = append(l.versions, server)
	if err == nil {
		l.approved = append(l.approved, approval)
	}
	return err
}

func (l *ledger) size() (revocations, approvals int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.revoked), len(l.approved)
}

// check fails the test unless every acknowledged write is stored, no write is
// stored in part, and each replica decides by every revocation. The writers must
// have stopped.
func (l *ledger) check(db session, replicas ...*replica) {
	t := db.t
	t.Helper()
	if len(l.revoked) == 0 || len(l.approved) == 0 {
		t.Fatalf("only %d revocations and %d approvals were acknowledged", len(l.revoked), len(l.approved))
	}
	for _, r := range replicas {
		r.awaitRevoked(l.revoked...)
	}
	for _, server := range l.versions {
		if db.count(fmt.Sprintf(`versions WHERE server_id = '%s' AND digest = '\x%x'`, server.ID, server.Digest[:])) == 0 {
			t.Errorf("version %s is lost", server.Digest)
		}
	}
	for _, approval := range l.approved {
		if db.count("approvals WHERE id = '"+approval.ID+"'") == 0 {
			t.Errorf("approval %s is lost", approval.ID)
		}
	}
	for what, rows := range map[string]string{
		"revocations without an audit entry":    "revocations WHERE id NOT IN (SELECT subject FROM audit)",
		"audit entries without a revocation":    "audit WHERE action = 'revocation.added' AND subject NOT IN (SELECT id FROM revocations)",
		"servers not at their last version":     "servers s WHERE version IS DISTINCT FROM (SELECT max(number) FROM versions WHERE server_id = s.id)",
		"kept versions without their documents": "versions WHERE content_hash IS NOT NULL AND (server_id, number) NOT IN (SELECT server_id, number FROM version_documents)",
	} {
		if n := db.count(rows); n > 0 {
			t.Errorf("%d %s", n, what)
		}
	}
}
