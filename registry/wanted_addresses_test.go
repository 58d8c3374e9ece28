package registry_test

import (
	"net/http"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
)

const (
	keyInHost    = "k7q2x9f4m1z8w3b6"
	keyedAddress = "https://" + keyInHost + ".mcp.acme.example/s3/mcp"
	shownAddress = "https://{hidden1}.mcp.acme.example/s3/mcp"
)

func wantAsked(t *testing.T, c registrytest.Client, address string, count int64) {
	t.Helper()
	if queue := c.Queue(); len(queue) != 1 || queue[0].Wanted.Endpoint != address || queue[0].Asked != count {
		t.Fatalf("the queue is %+v, want %s asked %d times", queue, address, count)
	}
}

func runSQL(t *testing.T, r *registrytest.Registry, sql string, args ...any) {
	t.Helper()
	if _, err := r.SQL().Exec(t.Context(), sql, args...); err != nil {
		t.Fatal(err)
	}
}

func TestAKeyInAWantedHostIsKeptNowhere(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.Decide(keyedAddress)
	r.DecideOn("command", "npx -y mcp-remote "+keyedAddress)
	wantAsked(t, r.Client, shownAddress, 2)

	dismissal := v1.DismissalRequest{Note: "not ours"}
	dismissal.Endpoint = keyedAddress
	if status := r.Status(http.MethodPost, r.OrgPath("/dismissals"), dismissal); status >= http.StatusBadRequest || len(r.Queue()) > 0 {
		t.Errorf("dismissing by the real address: %d", status)
	}
	if tables := r.TablesHolding(keyInHost); len(tables) > 0 || strings.Contains(r.Log.String()+r.Text("/metrics"), keyInHost) {
		t.Errorf("the key is in the log, the metrics or the tables %v", tables)
	}
}

func TestAnAddressWithAHiddenPartIsNeverAdded(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	site := r.Site()
	for _, address := range []string{site.URL + "/{hidden1}/mcp", site.URL + "/%7Bhidden2%7D", site.URL + "/mcp;key={hidden1}"} {
		for path, request := range map[string]any{
			"/v1/origins":             v1.OriginRequest{URL: address},
			r.OrgPath("/credentials"): v1.CredentialRequest{URL: address, Headers: map[string]string{"X-Key": "a key"}},
		} {
			if status := r.Status(http.MethodPost, path, request); status != http.StatusBadRequest {
				t.Errorf("%s with %s: %d", path, address, status)
			}
		}
	}
}

func TestKeysThatTheReleaseStoredAreCleaned(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	for _, address := range []string{keyedAddress, strings.Replace(keyedAddress, "k7", "j5", 1)} {
		runSQL(t, r, "INSERT INTO demand VALUES ('default', $1, 3, now(), '')", "endpoint "+address)
	}
	if queue := r.Queue(); len(queue) > 0 {
		t.Errorf("the queue shows %s", queue[0].Wanted)
	}
	r.Stop()
	r = r.Replica()
	wantAsked(t, r.Client, shownAddress, 6)
	if tables := r.TablesHolding(keyInHost); len(tables) > 0 {
		t.Errorf("the key is in %v", tables)
	}

	runSQL(t, r, `INSERT INTO audit (id, at, org, actor, token_id, action, subject, note, detail)
		VALUES ('aud_1', now(), 'default', 'admin', '', 'demand.dismissed', $1, 'no', $2)`, keyedAddress, []byte(`{"endpoint":"`+keyedAddress+`"}`))
	if trail := r.Text("/v1/audit"); strings.Contains(trail, keyInHost) || !strings.Contains(trail, shownAddress) {
		t.Errorf("the audit trail is %s", trail)
	}
}
