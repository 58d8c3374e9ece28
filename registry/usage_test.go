package registry_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func TestCountsSurviveFailedWrites(t *testing.T) {
	t.Parallel()
	const address = "https://a.example/mcp"
	r := registrytest.Start(t)
	runSQL(t, r, "ALTER TABLE demand ADD CONSTRAINT refuse CHECK (false)")
	for range 3 {
		r.Decide(address)
		if status := r.Status(http.MethodGet, r.OrgPath("/queue"), nil); status == http.StatusOK {
			t.Fatal("the write did not fail")
		}
	}
	runSQL(t, r, "ALTER TABLE demand DROP CONSTRAINT refuse")
	wantAsked(t, r.Client, address, 3)
	r.Decide(address)
	wantAsked(t, r.Client, address, 4)
}

func TestCountsStayBoundedWhileWritesFail(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	operator, err := r.Core.Accounts.Authenticate(r.Token)
	if err != nil {
		t.Fatal(err)
	}
	runSQL(t, r, "ALTER TABLE demand ADD CONSTRAINT refuse CHECK (false)")
	for i := range 3000 {
		if _, err := r.Core.Decisions.Decide(operator, r.Org, trust.Locator{Endpoint: fmt.Sprint("https://a.example/", i)}); err != nil {
			t.Fatal(err)
		}
		if i%500 == 0 {
			r.Status(http.MethodGet, r.OrgPath("/queue"), nil)
		}
	}
	runSQL(t, r, "ALTER TABLE demand DROP CONSTRAINT refuse")
	r.Queue()
	r.Decide("https://a.example/later")
	r.Queue()
	var stored int
	if err := r.SQL().QueryRow(t.Context(), "SELECT count(*) FROM demand").Scan(&stored); err != nil || stored != 1001 {
		t.Errorf("%d are stored, want the first 1,000 and the later one: %v", stored, err)
	}
}

func TestTimesOfUseSurviveFailedWrites(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	host := r.As(v1.Host, r.Org)
	runSQL(t, r, "ALTER TABLE tokens ADD CONSTRAINT refuse CHECK (role <> 'host' OR last_used_at IS NULL)")
	host.Decide("https://a.example/mcp")
	if status := r.Status(http.MethodGet, "/v1/tokens", nil); status == http.StatusOK {
		t.Fatal("the write did not fail")
	}
	runSQL(t, r, "ALTER TABLE tokens DROP CONSTRAINT refuse")
	tokens := registrytest.Get[v1.TokenList](r.Client, "/v1/tokens").Tokens
	if slices.ContainsFunc(tokens, func(token v1.Token) bool { return token.LastUsedAt.IsZero() }) {
		t.Errorf("a use was lost: %+v", tokens)
	}
}

func TestACommitWithoutAnAnswerCountsOnce(t *testing.T) {
	t.Parallel()
	const address = "https://a.example/mcp"
	r := registrytest.Start(t)
	db := r.SQL()
	// The commit waits for this connection's lock, and goes on even if its caller gives up.
	_, err := db.Exec(t.Context(), `
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN LOOP
			BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; EXCEPTION WHEN query_canceled THEN END;
		END LOOP; END $$;
		CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON demand INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall();
		SELECT pg_advisory_lock(1)`)
	noError(t, err)
	r.Decide(address)
	registrytest.Eventually(t, "the write is given up", func() bool { return strings.Contains(r.Log.String(), "cannot store usage") })
	r.Decide(address)
	noError(t, db.Close(t.Context()))
	registrytest.Eventually(t, "the queue answers", func() bool { return r.Status(http.MethodGet, r.OrgPath("/queue"), nil) == http.StatusOK })
	wantAsked(t, r.Client, address, 2)
}
