package v1

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/advisory"
	"github.com/carded-mcp/carded/trust"
)

// Server is a server at a glance, as one organisation sees it.
type Server struct {
	ID       string `json:"id"`
	OriginID string `json:"origin_id,omitempty"`
	Origin   string `json:"origin,omitempty"`
	Source   string `json:"source,omitempty" doc:"Who listed a server that has no origin."`
	card.Summary
	Confirmed []string  `json:"confirmed_endpoints" doc:"The endpoints that the origin may speak for, in canonical form."`
	SignedIn  string    `json:"signed_in,omitempty" doc:"The endpoint, in canonical form, that is crawled with the organisation's credential."`
	SeenAt    time.Time `json:"seen_at" doc:"When the oldest of the server's sources last answered."`
	Delisted  bool      `json:"delisted,omitzero"`
	Flapping  bool      `json:"flapping,omitzero" doc:"It has changed in at least 3 of its last 6 crawls."`
	trust.ListingStatus
	ReportedTools []card.ToolSummary `json:"reported_tools,omitempty" doc:"The tools that the organisation's hosts reported, and that its approval allows."`
	// Decision, Reasons and Changes are about the server as a whole.
	Decision     trust.Verdict       `json:"decision,omitempty" enum:"allow,review,deny"`
	Reasons      []trust.Reason      `json:"reasons,omitempty"`
	Approval     *trust.Ruling       `json:"approval,omitempty" doc:"The organisation's latest approval."`
	ExportName   string              `json:"export_name,omitempty" doc:"What hosts' lists call it, once it is approved."`
	Changes      card.Changes        `json:"changes,omitempty" doc:"What changed since the approval. Lists leave it out."`
	MoreChanges  int                 `json:"more_changes,omitzero" doc:"How many less grave changes are left out. The review has them all."`
	Upgrade      trust.Upgrade       `json:"upgrade,omitzero" doc:"What the policy will do about the release, if that is a candidate."`
	SignerPinned bool                `json:"signer_pinned,omitzero" doc:"The policy lets the release's signer approve."`
	Releases     []Release           `json:"releases,omitempty" doc:"The releases of its packages: any candidates, then the approved ones, the newest first. Each has a decision of its own."`
	Advisories   []advisory.Advisory `json:"advisories,omitempty" doc:"Those of the packages that it lists now, the gravest first."`
	Watch        *Watch              `json:"watch,omitempty" doc:"Set once an index has been asked about a local server's package."`
}

// Watch is how the last check of a server's package went.
type Watch struct {
	Follows   string        `json:"follows,omitempty" doc:"The tag or range that a new release must fit, unless that is the newest."`
	CheckedAt time.Time     `json:"checked_at,omitzero" doc:"Absent from the answer to adding or checking a server for which no index was asked."`
	Problem   *card.Problem `json:"problem,omitempty"`
}

// Describe says in a line or two when the package was last checked, and what went wrong.
func (w *Watch) Describe() []string {
	if w == nil {
		return nil
	}
	lines := []string{"not asked"}
	if !w.CheckedAt.IsZero() {
		lines[0] = "checked at " + trust.Timestamp(w.CheckedAt) + ", following " + card.Printable(cmp.Or(w.Follows, "the newest release"))
	}
	if w.Problem != nil {
		lines = append(lines, w.Problem.Code+": "+w.Problem.Message)
	}
	return lines
}

// IsUnread reports whether an index was asked about the server's release in vain. Nothing is
// then known of its provenance.
func (s Server) IsUnread() bool {
	return s.Release == nil && s.Watch != nil && s.Watch.Problem != nil && !s.Watch.CheckedAt.IsZero()
}

// Notice says what else a person should know of the server, if anything.
func (s Server) Notice() string {
	if s.Flapping {
		return trust.FlappingNotice // only a server without an origin has a status
	}
	return s.ListingStatus.Notice()
}

// Supersedes reports whether the server is the signed-in listing of an endpoint that the
// other lists anonymously.
func (s Server) Supersedes(other Server) bool {
	return trust.State{SignedIn: s.SignedIn}.Supersedes(trust.State{Summary: other.Summary, SignedIn: other.SignedIn})
}

// EndpointBehindSignIn returns an endpoint that may show its tools to a signed-in crawl
// and hides them from this one, or "".
func (s Server) EndpointBehindSignIn() string {
	if s.SignedIn != "" || s.ToolsKnown || len(s.Auth) == 0 || slices.Contains(s.Auth, card.AuthNone) {
		return ""
	}
	for _, endpoint := range s.Endpoints {
		if _, concrete := endpoint.Pattern().Address(); concrete {
			return endpoint.URL
		}
	}
	return ""
}

// AllTools returns the server's tools with the reported ones, each name once.
func (s Server) AllTools() []card.ToolSummary {
	if len(s.ReportedTools) == 0 {
		return s.Tools
	}
	return card.JoinTools(s.Tools, s.ReportedTools)
}

// OtherAdvisories returns the advisories that none of its releases shows, as those of a package that is not pinned.
func (s Server) OtherAdvisories() []advisory.Advisory {
	return slices.DeleteFunc(slices.Clone(s.Advisories), func(a advisory.Advisory) bool {
		return slices.ContainsFunc(s.Releases, func(r Release) bool { return slices.ContainsFunc(r.Advisories, a.Equal) })
	})
}

// ShowsTools reports whether a crawl or a host has shown the server's list of tools.
func (s Server) ShowsTools() bool { return s.ToolsKnown || len(s.ReportedTools) > 0 }

// ReleaseState is where a release stands with an organisation.
type ReleaseState string

// The states of a release.
const (
	// ReleaseCandidate is listed, and waits for an approval.
	ReleaseCandidate ReleaseState = "candidate"
	// ReleaseRejected is a candidate that an admin turned down.
	ReleaseRejected ReleaseState = "rejected"
	// ReleaseApproved is approved and allowed.
	ReleaseApproved ReleaseState = "approved"
	// ReleaseHeld is approved, and not allowed for another reason, such as the policy.
	ReleaseHeld ReleaseState = "held"
	// ReleaseRetiring is allowed until [Release.RetiresAt].
	ReleaseRetiring ReleaseState = "retiring"
	// ReleaseRetired was approved until [Release.RetiresAt].
	ReleaseRetired ReleaseState = "retired"
	// ReleaseRevoked is denied by a block or a revocation, whatever else holds.
	ReleaseRevoked ReleaseState = "revoked"
)

// Release is one release of a package that a server lists, or that was approved for it.
type Release struct {
	Package    string              `json:"package" doc:"The package URL, with the version."`
	Version    string              `json:"version"`
	State      ReleaseState        `json:"state" enum:"candidate,rejected,approved,held,retiring,retired,revoked"`
	ApprovedAt time.Time           `json:"approved_at,omitzero"`
	Terms      trust.Terms         `json:"terms,omitzero" doc:"Those that it was approved on."`
	RetiresAt  time.Time           `json:"retires_at,omitzero" doc:"When its approval ends, or ended, by a retirement."`
	Decision   trust.Verdict       `json:"decision" enum:"allow,review,deny"`
	Reasons    []trust.Reason      `json:"reasons"`
	Advisories []advisory.Advisory `json:"advisories,omitempty" doc:"The gravest first."`
}

// ServerFilter selects servers. Its zero value selects all that are still listed.
type ServerFilter struct {
	// Org is whose servers and decisions to show; by default the actor's own.
	Org string
	// Query is text to find in a name, description, address, tool or scope.
	Query     string
	Decision  trust.Verdict
	Signature card.SignatureStatus
	// Transport is one that the server must offer; stdio stands for packages and commands.
	Transport string
	OriginID  string
	// Delisted includes the servers that are no longer listed, and OnlyDelisted leaves out the others.
	Delisted, OnlyDelisted bool
	// Refused selects those that have an approval, and are now rejected or revoked.
	Refused bool
}

// ServerList is a page of servers.
type ServerList struct {
	Servers    []Server `json:"servers"`
	NextCursor string   `json:"next_cursor"`
}

// LocalServerRequest describes a server that runs on the hosts' own machines.
type LocalServerRequest struct {
	Name    string   `json:"name,omitempty" doc:"Adding the same name again makes a new version. By default the package or command."`
	Package string   `json:"package,omitempty" doc:"A package URL, for hosts that ask by package."`
	Command []string `json:"command,omitempty" doc:"The argv, which may hold {placeholders}. What looks like a secret becomes one."`
	// Observation is what the admin saw on running it. The registry never does.
	Observation jsontext.Value  `json:"observation,omitempty" doc:"What the server showed when the admin ran it."`
	Probe       *trust.ProbeRun `json:"probe,omitempty" doc:"How a downloaded package was run for that observation."`
}

// Version is one step in a server's history. A server that goes back to an
// earlier surface takes a new step with the earlier digest.
type Version struct {
	Number        int              `json:"number"`
	Digest        card.Fingerprint `json:"digest"`
	Label         string           `json:"version"`
	CreatedAt     time.Time        `json:"created_at"`
	ThinnedBefore int              `json:"thinned_before,omitzero" doc:"In a list: how many versions just before this one were thinned."`
}

// VersionList is a page of a server's history, newest first.
type VersionList struct {
	Versions   []Version `json:"versions"`
	NextCursor string    `json:"next_cursor"`
}

// VersionDetail is a version with all of its facts.
type VersionDetail struct {
	Version
	Name       string          `json:"name"`
	Facts      card.Facts      `json:"facts"`
	Signatures card.Signatures `json:"signatures" doc:"As they stood when the version was first seen."`
	Documents  []string        `json:"documents" doc:"The URLs of the raw documents behind the version."`
}

// Diff lists what changed from this version to another.
func (v VersionDetail) Diff(to VersionDetail) card.Changes {
	return card.Diff(v.surface(), to.surface())
}

func (v VersionDetail) surface() card.Surface {
	return card.Surface{Name: v.Name, Version: v.Label, Facts: v.Facts, Signatures: v.Signatures}
}

// Diff is the difference between two versions.
type Diff struct {
	Changes card.Changes `json:"changes"`
}

// MoreGrowth is MoreChanges if those may need an approval, and otherwise 0. Changes that need
// one come first, so none is left out unless they fill the list.
func (s Server) MoreGrowth() int {
	if len(s.Changes) < card.MaxListedChanges || s.Changes[card.MaxListedChanges-1].Effect != card.Expands {
		return 0
	}
	return s.MoreChanges
}
