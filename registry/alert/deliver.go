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

	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/store"
)

const (
	queueAlerts     = "alerts"
	alertWorkers    = 16
	deliveryTimeout = 15 * time.Second
	// The wait doubles from a second to an hour, so these last about a day.
	maxDeliveryAttempts = 36
	maxDeliveryWait     = time.Hour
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

func (deliveryWorker) NextRetry(job *river.Job[deliveryJob]) time.Time {
	return time.Now().Add(min(time.Second<<min(job.Attempt-1, 20), maxDeliveryWait))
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

	attempt := store.Attempt{At: a.view.Now()}
	var sendErr error
	attempt.Status, sendErr = a.send(ctx, hook, delivery)
	if sendErr == nil {
		a.attempts["ok"].Inc()
		delivery.Status = store.DeliveryDelivered
	} else {
		a.attempts["failed"].Inc()
		attempt.Error = sendErr.Error()
		if job.Attempt >= job.MaxAttempts {
			delivery.Status = store.DeliveryFailed
		}
	}
	delivery.Attempts = append(delivery.Attempts, attempt)
	// The attempt is worth recording even if we are stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
	defer cancel()
	return errors.Join(sendErr, a.store.Write(ctx, func(tx *store.Tx) error {
		tx.UpdateDelivery(delivery)
		return nil
	}))
}

// send posts a delivery through the crawler's address guard. Its error never
// repeats the URL.
func (a *Alerts) send(ctx context.Context, hook store.Webhook, delivery store.Delivery) (status int, err error) {
	signer, err := standardwebhooks.NewWebhook(hook.Secret)
	if err != nil {
		return 0, err
	}
	sentAt := time.Now() // receivers compare it with their own clocks
	signature, err := signer.Sign(delivery.ID, sentAt, delivery.Payload)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(delivery.Payload))
	if err != nil || a.transport == nil {
		return 0, errors.New("the URL cannot be requested")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, delivery.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(sentAt.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	// One round trip follows no redirect, which could take the alert anywhere.
	resp, err := a.transport.RoundTrip(req)
	if err != nil {
		return 0, fetch.ErrorOf(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusOK || resp.StatusCode >= http.StatusMultipleChoices {
		return resp.StatusCode, fmt.Errorf("the receiver answered %d", resp.StatusCode)
	}
	return resp.StatusCode, nil
}
