package v1

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/trust"
)

// The events that a webhook can take.
const (
	EventServerGrew       = "server.grew"
	EventReleaseCandidate = "release.candidate"
	EventSignatureInvalid = "signature.invalid"
	EventAdvisory         = "advisory.found"
	EventRevoked          = "revocation.added"
	EventCredentialFailed = "credential.failed"
)

// Events are all of them.
var Events = []string{EventServerGrew, EventSignatureInvalid, EventRevoked, EventCredentialFailed, EventReleaseCandidate, EventAdvisory}

// Alert is the data of a webhook's message.
type Alert struct {
	Org     string `json:"org"`
	Message string `json:"message"`

	ServerID string           `json:"server_id,omitempty"`
	Name     string           `json:"name,omitempty"`
	Digest   card.Fingerprint `json:"digest,omitzero"`
	// Changes are the gravest of the expanding ones, and MoreChanges counts the rest.
	Changes     []ReviewChange `json:"changes,omitempty"`
	MoreChanges int            `json:"more_changes,omitzero"`
	// Flapping means that the server changes so often that only a new kind of change is announced.
	Flapping bool `json:"flapping,omitzero"`

	// Release is the package URL of a candidate, and Upgrade what the policy will do about it.
	Release string         `json:"release,omitempty"`
	Upgrade *trust.Upgrade `json:"upgrade,omitempty"`

	// Advisories are the gravest of those that are news about Release, which is approved.
	Advisories []advisory.Advisory `json:"advisories,omitempty"`

	Revocation *trust.Revocation `json:"revocation,omitempty"`

	// OriginID and Credential are set for a credential that failed.
	OriginID   string      `json:"origin_id,omitempty"`
	Credential *Credential `json:"credential,omitempty"`
}

// The formats of a webhook's messages. Both are signed as Standard Webhooks are.
const (
	FormatStandard = "standard"
	FormatSlack    = "slack"
)

// Webhook is where an organisation's alerts go. Its URL is a secret, since a chat
// service's needs no other, so only the site is shown.
type Webhook struct {
	ID        string    `json:"id"`
	Org       string    `json:"org"`
	Name      string    `json:"name,omitempty"`
	Site      string    `json:"site"`
	Format    string    `json:"format"`
	Events    []string  `json:"events"`
	CreatedAt time.Time `json:"created_at"`

	State        WebhookState `json:"state" enum:"untried,working,failing,gone"`
	DeliveredAt  time.Time    `json:"delivered_at,omitzero" doc:"When a message last got through."`
	FailingSince time.Time    `json:"failing_since,omitzero"`
	Problem      string       `json:"problem,omitempty" doc:"Why the last attempt failed."`
	Waiting      int          `json:"waiting,omitzero" doc:"How many messages are still to be sent."`
	NextTryAt    time.Time    `json:"next_try_at,omitzero"`
}

// WebhookState says how the last attempt at a webhook went.
type WebhookState string

// The states. A webhook is gone once its receiver has answered 410, and until a test gets through.
const (
	WebhookUntried WebhookState = "untried"
	WebhookWorking WebhookState = "working"
	WebhookFailing WebhookState = "failing"
	WebhookGone    WebhookState = "gone"
)

// Label tells a webhook from others on its site, without the rest of its URL.
func (w Webhook) Label() string {
	const idTail = 4
	return strings.TrimSpace(fmt.Sprintf("%s %s (…%s)", w.Name, w.Site, w.ID[max(0, len(w.ID)-idTail):]))
}

// WebhookRequest describes a webhook to add.
type WebhookRequest struct {
	URL    string   `json:"url"`
	Name   string   `json:"name,omitempty" doc:"What tells it from others on its site, such as its channel."`
	Format string   `json:"format,omitempty" enum:"standard,slack" doc:"By default standard."`
	Events []string `json:"events,omitempty" enum:"server.grew,signature.invalid,revocation.added,credential.failed,release.candidate,advisory.found" doc:"By default all."`
}

// NewWebhook is a webhook with its signing secret, which is shown only this once.
type NewWebhook struct {
	Webhook
	Secret string `json:"secret"`
}

// WebhookList holds webhooks, oldest first.
type WebhookList struct {
	Webhooks []Webhook `json:"webhooks"`
}

// Delivery is one alert on its way to one webhook.
type Delivery struct {
	ID        string         `json:"id"`
	WebhookID string         `json:"webhook_id"`
	Event     string         `json:"event"`
	Payload   jsontext.Value `json:"payload"`
	CreatedAt time.Time      `json:"created_at"`
	Status    string         `json:"status" enum:"pending,delivered,failed"`
	Attempts  []Attempt      `json:"attempts"`
}

// Attempt is one try at a delivery.
type Attempt struct {
	At     time.Time `json:"at"`
	Status int       `json:"status,omitzero" doc:"The receiver's HTTP status, if it answered."`
	Error  string    `json:"error,omitempty"`
}

// DeliveryList is a page of a webhook's deliveries, newest first.
type DeliveryList struct {
	Deliveries []Delivery `json:"deliveries"`
	NextCursor string     `json:"next_cursor"`
}
