package alert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/riverqueue/river"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/internal/retryafter"
	"github.com/carded-mcp/carded/store"
)

const (
	queueAlerts     = "alerts"
	alertWorkers    = 16
	deliveryTimeout = 15 * time.Second
	// The wait doubles from a second to an hour, so these last about a day.
	maxDeliveryAttempts = 36
	maxDeliveryWait     = time.Hour
	// maxPause bounds what a receiver can ask for with Retry-After.
	maxPause = 24 * time.Hour
	// slackGap keeps to the one message a second that Slack takes.
	slackGap = time.Second
)

// Queues returns the job queue that deliveries need.
func Queues() map[string]river.QueueConfig {
	return map[string]river.QueueConfig{queueAlerts: {MaxWorkers: alertWorkers}}
}

// AddWorkers adds the worker that delivers alerts.
func (a *Alerts) AddWorkers(workers *river.Workers) {
	river.AddWorker(workers, &deliveryWorker{alerts: a})
}

// deliveryJob asks for one delivery to be tried.
type deliveryJob struct {
	DeliveryID string `json:"delivery_id"`
}

func (deliveryJob) Kind() string { return "deliver" }

type deliveryWorker struct {
	river.WorkerDefaults[deliveryJob]
	alerts *Alerts
}

func backoff(attempt int) time.Duration { return min(time.Second<<min(attempt-1, 20), maxDeliveryWait) }

func (deliveryWorker) NextRetry(job *river.Job[deliveryJob]) time.Time {
	return time.Now().Add(backoff(job.Attempt))
}

func gapOf(hook store.Webhook) time.Duration {
	if hook.Format == v1.FormatSlack {
		return slackGap
	}
	return 0
}

// Work sends a delivery at least once. A receiver tells a repeat by its id.
func (w deliveryWorker) Work(ctx context.Context, job *river.Job[deliveryJob]) error {
	a := w.alerts
	delivery, err := a.store.Delivery(ctx, job.Args.DeliveryID)
	var hook store.Webhook
	if err == nil {
		hook, err = a.store.Webhook(ctx, delivery.WebhookID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && delivery.Status != store.DeliveryPending {
		return nil
	} else if err != nil {
		return err
	}

	switch wait, err := a.store.TakeTurn(ctx, delivery, gapOf(hook)); {
	case err != nil:
		return err
	case wait > 0:
		return river.JobSnooze(wait) // which uses up no attempt
	}

	attempt := store.Attempt{At: a.view.Now()}
	answer, sendErr := a.send(ctx, hook, delivery)
	attempt.Status = answer.status
	gone := answer.status == http.StatusGone
	if sendErr == nil {
		a.attempts["ok"].Inc()
		delivery.Status = store.DeliveryDelivered
	} else {
		a.attempts["failed"].Inc()
		attempt.Error = sendErr.Error()
		if gone || job.Attempt >= job.MaxAttempts {
			delivery.Status = store.DeliveryFailed
		}
	}
	delivery.Attempts = append(delivery.Attempts, attempt)
	// The attempt is worth recording even if we are stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
	defer cancel()
	return errors.Join(sendErr, a.store.Write(ctx, func(tx *store.Tx) error {
		// The gap counts from the answer too, since connecting can take longer for one message than for the next.
		tx.PauseWebhook(hook.ID, max(gapOf(hook), answer.pause))
		if sendErr == nil {
			tx.NoteDelivered(hook.ID)
		} else {
			tx.NoteFailure(hook.ID, attempt.Error, gone)
			tx.SetNextTry(delivery.ID, backoff(job.Attempt))
		}
		tx.UpdateDelivery(delivery)
		return nil
	}))
}

// answer is a receiver's, if it gave one.
type answer struct {
	status int
	pause  time.Duration
}

// send posts a delivery through the crawler's address guard. Its error never
// repeats the URL.
func (a *Alerts) send(ctx context.Context, hook store.Webhook, delivery store.Delivery) (answer, error) {
	signer, err := standardwebhooks.NewWebhook(hook.Secret)
	if err != nil {
		return answer{}, err
	}
	sentAt := time.Now() // receivers compare it with their own clocks
	signature, err := signer.Sign(delivery.ID, sentAt, delivery.Payload)
	if err != nil {
		return answer{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(delivery.Payload))
	if err != nil || a.transport == nil {
		return answer{}, errors.New("the URL cannot be requested")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, delivery.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(sentAt.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	// One round trip follows no redirect, which could take the alert anywhere.
	resp, err := a.transport.RoundTrip(req)
	if err != nil {
		return answer{}, fetch.ErrorOf(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusOK || resp.StatusCode >= http.StatusMultipleChoices {
		return answer{resp.StatusCode, min(retryafter.Pause(resp.Header), maxPause)}, fmt.Errorf("the receiver answered %d", resp.StatusCode)
	}
	return answer{status: resp.StatusCode}, nil
}
