package v1

import "time"

// Role is what a caller is to the registry.
type Role string

// The roles.
const (
	// Operator runs the instance, and may act in every organisation.
	Operator Role = "operator"
	// Admin curates one organisation.
	Admin Role = "admin"
	// Host asks for one organisation's decisions, and reports what it sees.
	Host Role = "host"
	// Prober runs one organisation's candidates, and reports what they offer.
	Prober Role = "probe"
	// Publisher has proved control of one origin.
	Publisher Role = "publisher"
)

// Caller is whom a token stands for.
type Caller struct {
	// Name and TokenID go into the audit trail.
	Name    string `json:"name"`
	TokenID string `json:"token_id"`
	Role    Role   `json:"role" enum:"operator,admin,host,probe,publisher"`
	// Org is set for an admin, host or prober, and OriginID for a publisher.
	Org      string `json:"org,omitempty"`
	OriginID string `json:"origin_id,omitempty"`
	// Person is who uses an enrolled device, whose name and lasting id are Name and TokenID.
	Person string `json:"person,omitempty"`
}

// Organization is a group of admins and hosts with its own approvals and policy.
type Organization struct {
	Name          string    `json:"name"`
	CreatedAt     time.Time `json:"created_at"`
	PolicyVersion int       `json:"policy_version"`
	HasBasePath   bool      `json:"has_base_path"`
}

// OrganizationRequest names an organisation to create.
type OrganizationRequest struct {
	Name string `json:"name"`
}

// OrganizationList holds organisations in the order of their names.
type OrganizationList struct {
	Organizations []Organization `json:"organizations"`
}

// BasePath is the secret address at which hosts that send no token read what an
// organisation allows.
type BasePath struct {
	Org string `json:"org"`
	// URL is empty when the base path is off.
	URL string `json:"url,omitempty" doc:"Give this to hosts as the registry's URL; they add /v0.1. It is not shown again."`
}

// Token is a bearer token without its secret.
type Token struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role" enum:"operator,admin,host,probe,publisher"`
	// Org and OriginID say what the role is about, for the roles that need it.
	Org        string    `json:"org,omitempty"`
	OriginID   string    `json:"origin_id,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	LastUsedAt time.Time `json:"last_used_at,omitzero"`
	RevokedAt  time.Time `json:"revoked_at,omitzero"`
}

// TokenRequest describes a token to make.
type TokenRequest struct {
	Name      string    `json:"name" doc:"Who or what uses it. The audit trail shows this."`
	Role      Role      `json:"role" enum:"operator,admin,host,probe"`
	Org       string    `json:"org,omitempty" doc:"For an admin or host; by default the caller's organisation."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"By default in a year."`
	Note      string    `json:"note,omitempty"`
}

// NewToken is a token with its secret, which is shown only this once.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// TokenList holds tokens, newest first.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// HoldRelease is the outcome of releasing the hold that follows a restore.
type HoldRelease struct {
	Released bool `json:"released" doc:"False if the registry was not on hold."`
}
