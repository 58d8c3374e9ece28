package registry_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

func (a *alertReceiver) webhook() v1.Webhook {
	return registrytest.Get[v1.WebhookList](a.client, a.client.OrgPath("/webhooks")).Webhooks[0]
}

func (a *alertReceiver) answerWith(status int, retryAfter string) {
	a.site.Handle(hookSecretPath, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	}))
}

func TestRetryAfterHoldsBackAllOfAWebhooksMessages(t *testing.T) {
	t.Parallel()
	for _, retryAfter := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		r := registrytest.Start(t)
		hook, other := listenForAlerts(t, r, r.Client, v1.WebhookRequest{}), listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
		hook.answerWith(http.StatusTooManyRequests, retryAfter)
		hook.failure()
		r.Revoke(trust.Target{Package: "pkg:npm/p"})
		other.last()
		db := r.SQL()
		registrytest.Eventually(t, "both messages wait for the hour", func() bool {
			var waiting int
			err := db.QueryRow(t.Context(), "SELECT count(*) FROM river_job WHERE kind = 'deliver' AND scheduled_at > now() + interval '50 minutes'").Scan(&waiting)
			return err == nil && waiting == 2
		})
		if got := hook.webhook(); len(hook.site.Requests()) != 1 || got.State != v1.WebhookFailing || got.Waiting != 2 || time.Until(got.NextTryAt) < 50*time.Minute {
			t.Errorf("after %d requests it is %+v", len(hook.site.Requests()), got)
		}
	}
}

func TestAGoneWebhookGetsNothingUntilATestGetsThrough(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	hook.answerWith(http.StatusGone, "")
	r.Revoke(trust.Target{Package: "pkg:npm/first"})
	registrytest.Eventually(t, "it is gone", func() bool { return hook.webhook().State == v1.WebhookGone })
	r.Revoke(trust.Target{Package: "pkg:npm/second"})
	if log := hook.log(); len(log) != 1 || log[0].Status != store.DeliveryFailed {
		t.Errorf("its log is %+v", log)
	}

	hook.site.Handle(hookSecretPath, hook)
	registrytest.Post[v1.Delivery](r.Client, hook.path("/test"), nil)
	hook.last()
	r.Revoke(trust.Target{Package: "pkg:npm/third"})
	if got := hook.last(); got.Data.Revocation.Package != "pkg:npm/third" || hook.webhook().State != v1.WebhookWorking {
		t.Errorf("got %+v, and it is %+v", got, hook.webhook())
	}
}

// A busy machine can only widen the gaps.
func TestSlackGetsOneMessageASecondInOrderFromAllReplicas(t *testing.T) {
	t.Parallel()
	r := registrytest.Start(t)
	r.Replica()
	hook := listenForAlerts(t, r, r.Client, v1.WebhookRequest{Format: v1.FormatSlack})
	for i := range 4 {
		r.Revoke(trust.Target{Package: fmt.Sprint("pkg:npm/p", i)})
	}
	hook.last()
	log := hook.log()
	for i := 1; i < len(log); i++ {
		if before, after := log[i-1].Attempts, log[i].Attempts; len(before)+len(after) != 2 || after[0].At.Sub(before[0].At) < time.Second {
			t.Errorf("message %d went at %+v, and the next at %+v", i, before, after)
		}
	}
}
