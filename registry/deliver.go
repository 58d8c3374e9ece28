package registry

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

// deliveryJob asks for one delivery to be tried.
type deliveryJob struct {
	DeliveryID string `json:"delivery_id"`
}

func (deliveryJob) Kind() string { return "deliver" }

type deliveryWorker struct {
	river.WorkerDefaults[deliveryJob]
	registry *Registry
}

func (deliveryWorker) NextRetry(job *river.Job[deliveryJob]) time.Time {
	return time.Now().Add(min(time.Second<<min(job.Attempt-1, 20), maxDeliveryWait))
}

// Work sends a delivery at least once. A receiver tells a repeat by its id.
func (w deliveryWorker) Work(ctx context.Context, job *river.Job[deliveryJob]) error {
	r := w.registry
	delivery, err := r.store.Delivery(ctx, job.Args.DeliveryID)
	var hook Webhook
	if err == nil {
		hook, err = r.store.Webhook(ctx, delivery.WebhookID)
	}
	if errors.Is(err, store.ErrNotFound) || err == nil && delivery.Status != store.DeliveryPending {
		return nil
	} else if err != nil {
		return err
	}

	attempt := store.Attempt{At: r.now()}
	var failure error
	if attempt.Status, failure = r.send(ctx, hook, delivery); failure == nil {
		delivery.Status = store.DeliveryDelivered
	} else {
		attempt.Error = failure.Error()
		if job.Attempt >= job.MaxAttempts {
			delivery.Status = store.DeliveryFailed
		}
	}
	delivery.Attempts = append(delivery.Attempts, attempt)
	r.metrics.delivered(failure == nil)
	// The attempt is worth recording even if we are stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTimeout)
	defer cancel()
	return errors.Join(failure, r.store.Write(ctx, func(tx *store.Tx) error {
		tx.UpdateDelivery(delivery)
		return nil
	}))
}

// send posts a delivery through the crawler's address guard. Its error never
// repeats the URL.
func (r *Registry) send(ctx context.Context, hook Webhook, delivery Delivery) (status int, err error) {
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
	if err != nil || r.config.Crawler.Live == nil {
		return 0, errors.New("the URL cannot be requested")
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(standardwebhooks.HeaderWebhookID, delivery.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(sentAt.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	// One round trip follows no redirect, which could take the alert anywhere.
	resp, err := r.config.Crawler.Live.RoundTrip(req)
	if err != nil {
		return 0, fetch.ErrorOf(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusOK || resp.StatusCode >= http.StatusMultipleChoices {
		return resp.StatusCode, fmt.Errorf("the receiver answered %d", resp.StatusCode)
	}
	return resp.StatusCode, nil
}
