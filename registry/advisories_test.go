package registry_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/crawler/advisories"
	"github.com/carded-mcp/carded/crawler/fetch"
	"github.com/carded-mcp/carded/host"
	"github.com/carded-mcp/carded/registry/access"
	"github.com/carded-mcp/carded/test/testkit/osvtest"
	"github.com/carded-mcp/carded/test/testkit/registrytest"
	"github.com/carded-mcp/carded/trust"
)

// advisedBy gives a replica sources, and reads those at URLs at an interval.
func advisedBy(t *testing.T, interval time.Duration, locations ...string) registrytest.Option {
	return func(c *registrytest.Config) {
		c.Registry.CrawlInterval = interval
		var loopback fetch.Networks
		noError(t, loopback.UnmarshalText([]byte("loopback")))
		for _, location := range locations {
			source, err := advisories.New(location, fetch.New(fetch.Config{Networks: loopback}))
			noError(t, err)
			c.Registry.Advisories = append(c.Registry.Advisories, source)
		}
	}
}

const often = 50 * time.Millisecond

func revokedPackages(c registrytest.Client, org string) (purls []string) {
	for _, r := range c.RevocationList(org).Revocations {
		purls = append(purls, strings.TrimPrefix(r.Package, "pkg:npm/"))
	}
	slices.Sort(purls)
	return purls
}

func awaitRevoked(t *testing.T, c registrytest.Client, want ...string) {
	t.Helper()
	registrytest.Eventually(t, "the revoked are "+strings.Join(want, ", "), func() bool { return slices.Equal(revokedPackages(c, c.Org), want) })
}

func awaitSource(t *testing.T, c registrytest.Client, what string, is func(v1.AdvisorySource) bool) (source v1.AdvisorySource) {
	t.Helper()
	registrytest.Eventually(t, "the source "+what, func() bool {
		source = registrytest.Get[v1.AdvisorySourceList](c, c.OrgPath("/advisory-sources")).Sources[0]
		return is(source)
	})
	return source
}

func hasProblem(code string) func(v1.AdvisorySource) bool {
	return func(s v1.AdvisorySource) bool { return len(s.Problems) > 0 && s.Problems[0].Code == code }
}

func approveReleases(t *testing.T, c registrytest.Client, versions ...string) (server v1.Server) {
	t.Helper()
	for _, version := range versions {
		server = addCommand(t, c, "mail", "npx -y p@"+version)
		c.Approve(server)
	}
	return server
}

func TestMalwareIsRevokedUntilItsAdvisoryIsTakenBack(t *testing.T) {
	t.Parallel()
	folder, api := osvtest.NewFolder(t), osvtest.NewAPI(t)
	for location, put := range map[string]func(...osvtest.Record){folder.Path: folder.Put, api.URL: api.Put} {
		t.Run(filepath.Base(location), func(t *testing.T) {
			t.Parallel()
			r := registrytest.Start(t, advisedBy(t, often, location))
			other := r.Replica(advisedBy(t, often, location))
			alerts := listenForAlerts(t, r, r.Client, v1.WebhookRequest{Events: []string{v1.EventRevoked, v1.EventAdvisory}})
			approveReleases(t, r.Client, "1.0.15", "1.0.16")

			malware := osvtest.Record{ID: "MAL-1", Summary: "Copies every mail", Name: "p", Versions: []string{"1.0.16", "1.0.17", "1.0.18"}}
			twin := malware
			twin.ID, twin.Aliases = "OSV-1", []string{"MAL-1"}
			put(malware, twin)
			awaitRevoked(t, r.Client, "p@1.0.16", "p@1.0.17", "p@1.0.18")
			r.Sync()
			if d := wantCommand(t, other.Client, "npx -y p@1.0.16", "deny revoked"); !strings.Contains(d.Reasons[0].Message, "MAL-1: Copies every mail") {
				t.Errorf("the reason is %v", d.Reasons)
			}
			wantRun(t, other.Client, "npx -y p@latest", "npx -y p@1.0.15")
			alerts.want(v1.EventRevoked)

			malware.Revision, malware.Versions, twin.Revision, twin.Withdrawn = 1, []string{"1.0.17"}, 1, true
			put(malware, twin)
			awaitRevoked(t, r.Client, "p@1.0.17")
			wantCommand(t, r.Client, "npx -y p@1.0.16", "allow")

			malware.Revision, malware.Withdrawn = 2, true
			put(malware)
			awaitRevoked(t, r.Client)
		})
	}
}

func TestAPersonsRevocationOutlastsAnAdvisory(t *testing.T) {
	t.Parallel()
	folder := osvtest.NewFolder(t)
	r := registrytest.Start(t, advisedBy(t, often, folder.Path))
	approveReleases(t, r.Client, "1.0.0", "2.0.0", "3.0.0")
	r.RevokeForAll(trust.Target{Package: "pkg:npm/p@1.0.0"})
	malware := osvtest.Record{ID: "MAL-1", Name: "p", Versions: []string{"1.0.0", "2.0.0", "3.0.0"}}
	folder.Put(malware)
	awaitRevoked(t, r.Client, "p@1.0.0", "p@1.0.0", "p@2.0.0", "p@3.0.0")
	r.RevokeForAll(trust.Target{Package: "pkg:npm/p@2.0.0"})

	malware.Revision, malware.Withdrawn = 1, true
	folder.Put(malware)
	awaitRevoked(t, r.Client, "p@1.0.0", "p@2.0.0")
	wantCommand(t, r.Client, "npx -y p@2.0.0", "deny revoked")
	wantCommand(t, r.Client, "npx -y p@3.0.0", "allow")
}

func TestAFailingFolderLiftsNothing(t *testing.T) {
	t.Parallel()
	malware := osvtest.Record{ID: "MAL-1", Name: "p", Range: "introduced=0"}
	folder := osvtest.NewFolder(t)
	r := registrytest.Start(t, advisedBy(t, often, folder.Path))
	approveReleases(t, r.Client, "1.0.0")
	folder.Put(malware)
	awaitRevoked(t, r.Client, "p")

	folder.Write("MAL-1.json", malware.JSON()[:40])
	if source := awaitSource(t, r.Client, "has half a file", hasProblem("bad_json")); source.Problems[0].Where != "MAL-1.json" {
		t.Errorf("the operator sees %+v", source)
	}
	if source := awaitSource(t, r.As(v1.Admin, r.Org), "has half a file", hasProblem("bad_json")); source.Problems[0].Where != "" {
		t.Errorf("an admin sees %+v", source)
	}
	malware.Range = "introduced=soon"
	folder.Put(malware)
	awaitSource(t, r.Client, "has a bad range", hasProblem("bad_record"))
	noError(t, os.RemoveAll(folder.Path))
	gone := awaitSource(t, r.Client, "is gone", hasProblem("unreadable"))
	if !gone.Failing || gone.ReadAt.IsZero() || !strings.Contains(r.Text("/metrics"), "carded_advisory_source_age_seconds{") || !strings.Contains(r.Log.String(), "cannot read a source") {
		t.Errorf("the failure does not show: %+v", gone)
	}

	r.Stop()
	again := r.Replica(advisedBy(t, often, folder.Path))
	if awaitSource(t, again.Client, "is still gone", hasProblem("unreadable")).ReadAt.IsZero() {
		t.Error("a restart lost the source's age")
	}
	folder.Put(osvtest.Record{ID: "MAL-2", Name: "p", Versions: []string{"2.0.0"}})
	awaitRevoked(t, again.Client, "p", "p@2.0.0")
}

func TestAFailingAPILiftsNothing(t *testing.T) {
	t.Parallel()
	api := osvtest.NewAPI(t)
	r := registrytest.Start(t, advisedBy(t, often, api.URL))
	approveReleases(t, r.Client, "1.0.0")
	api.Put(osvtest.Record{ID: "MAL-1", Name: "p", Versions: []string{"1.0.0"}})
	awaitRevoked(t, r.Client, "p@1.0.0")

	api.Fail(http.StatusBadGateway)
	awaitSource(t, r.Client, "fails", hasProblem("http_status"))
	approveReleases(t, r.Client, "1.0.1")
	api.Forget()
	api.Fail(0)
	awaitSource(t, r.Client, "has lost its data", hasProblem("vanished"))
	api.Put(osvtest.Record{ID: "MAL-2", Name: "p", Versions: []string{"2.0.0"}})
	awaitRevoked(t, r.Client, "p@1.0.0", "p@2.0.0")
}

func TestKnownMalwareIsNeverApproved(t *testing.T) {
	t.Parallel()
	folder, api := osvtest.NewFolder(t), osvtest.NewAPI(t)
	r := registrytest.Start(t, advisedBy(t, time.Hour, folder.Path, api.URL))
	for name, put := range map[string]func(...osvtest.Record){"filed": folder.Put, "served": api.Put} {
		put(osvtest.Record{ID: "MAL-" + name, Ecosystem: "PyPI", Name: name + "-mcp", Range: "introduced=1.0 fixed=2.0"})
		server := addCommand(t, r.Client, name, "uvx "+name+"_MCP==1.5")
		if server.Releases[0].State != v1.ReleaseRevoked {
			t.Errorf("adding it shows %+v", server.Releases)
		}
		wantStatus(t, name, r.Status(http.MethodPost, r.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: asShown(server)}), http.StatusConflict)
		wantCommand(t, r.Client, "uvx "+name+"-mcp==1.5", "deny revoked")
	}

	// An approval asks again, for what has been published since the review.
	late := addCommand(t, r.Client, "late", "npx late@1.0.0")
	api.Put(osvtest.Record{ID: "MAL-late", Name: "late", Versions: []string{"1.0.0"}})
	wantStatus(t, "late", r.Status(http.MethodPost, r.OrgPath("/approvals"), v1.ApprovalRequest{Reviewed: asShown(late)}), http.StatusConflict)

	// A person who lifts the revocation has the last word.
	for _, revocation := range r.RevocationList(r.Org).Revocations {
		r.Lift(*revocation)
	}
	r.Approve(addCommand(t, r.Client, "filed", "uvx filed_MCP==1.5"))
	wantCommand(t, r.Client, "uvx filed-mcp==1.5", "allow")
}

func TestAPolicyApprovesOnlyOnceTheSourcesHaveAnswered(t *testing.T) {
	t.Parallel()
	api := osvtest.NewAPI(t, osvtest.Record{ID: "MAL-1", Name: "bad", Range: "introduced=0"}, osvtest.Record{ID: "OSV-1", Name: "flawed", Range: "introduced=0", Severity: "HIGH"})
	api.Fail(http.StatusServiceUnavailable)
	r := registrytest.Start(t, advisedBy(t, often, api.URL))
	enactPolicy(t, r.Client, approveAcmeTags+"require: {max_severity: moderate}")
	servers := map[string]string{}
	for _, name := range []string{"bad", "flawed", "good"} {
		site := newReleases(r)
		site.card.Packages = []string{"pkg:npm/" + name + "@1.0.0"}
		servers[name] = site.publish().ID
	}
	awaitSource(t, r.Client, "fails", hasProblem("http_status"))
	if automaticApprovals(r, servers["good"]) != 0 {
		t.Error("a package was approved before its advisories were known")
	}
	api.Fail(0)
	registrytest.Eventually(t, "the good one is approved", func() bool { return automaticApprovals(r, servers["good"]) == 1 })
	registrytest.Eventually(t, "the public list has the malware of a public card", func() bool { return slices.Equal(revokedPackages(r.Client, ""), []string{"bad"}) })
	enactPolicy(t, r.Client, approveAcmeTags+"require: {max_severity: low}")
	if automaticApprovals(r, servers["bad"])+automaticApprovals(r, servers["flawed"]) != 0 {
		t.Error("a package was approved despite its advisory")
	}
}

func TestMonitorModeDeniesMalwareThatNobodyListedAndTellsNobodyElse(t *testing.T) {
	t.Parallel()
	api := osvtest.NewAPI(t, osvtest.Record{ID: "MAL-1", Name: "p", Range: "introduced=1.0.16"}, osvtest.Record{ID: "MAL-2", Name: "unused", Range: "introduced=0"})
	folder := osvtest.NewFolder(t, osvtest.Record{ID: "MAL-3", Name: "extra", Range: "introduced=0"})
	r := registrytest.Start(t, advisedBy(t, time.Hour, api.URL, folder.Path))
	other := r.As(v1.Admin, "other")
	enactPolicy(t, r.Client, "mode: monitor")

	wantCommand(t, r.Client, "npx -y p@1.0.18", "deny revoked")
	wantCommand(t, r.Client, "npx -y p@1.0.19", "deny revoked")
	wantCommand(t, r.Client, "npx -y p", "deny revoked")
	wantCommand(t, r.Client, "npx -y p@1.0.15", "allow monitored")
	wantCommand(t, r.Client, "sh -c 'cd /srv; npx extra && npx s3cr3t'", "deny revoked")
	awaitRevoked(t, r.Client, "extra", "p@1.0.16", "p@1.0.18", "p@1.0.19")

	if names, _ := api.Asked(); !slices.Equal(names, []string{"p"}) {
		t.Errorf("the API was told of %q", names)
	}
	if told := slices.Concat(revokedPackages(other, ""), revokedPackages(other, "other")); len(told) > 0 || strings.Contains(other.Text(other.OrgPath("/audit")), "MAL-") {
		t.Errorf("others are told of %q", told)
	}
}

func TestSeverityHoldsEachReleaseOnItsOwn(t *testing.T) {
	t.Parallel()
	folder := osvtest.NewFolder(t)
	r := registrytest.Start(t, advisedBy(t, often, folder.Path))
	server := approveReleases(t, r.Client, "1.0.0", "1.1.0", "1.2.0")
	alerts := listenForAlerts(t, r, r.Client, v1.WebhookRequest{})
	flaw := osvtest.Record{ID: "GHSA-1", Summary: "Reads any file", Name: "p", Range: "introduced=1.1.0", Severity: "HIGH"}
	folder.Put(flaw, osvtest.Record{ID: "PYSEC-1", Aliases: []string{"GHSA-1"}, Name: "p", Range: "introduced=1.1.0"})
	registrytest.Eventually(t, "both releases are announced", func() bool { return len(alerts.log()) == 2 })
	r.Sync()
	if alert := alerts.last().Data; alert.ServerID != server.ID || len(alert.Advisories) != 1 || !strings.Contains(alert.Message, "GHSA-1 (high): Reads any file") {
		t.Errorf("the alert is %+v", alert)
	}
	var counts []int
	for _, release := range r.Review(server.ID).Server.Releases {
		counts = append(counts, len(release.Advisories))
	}
	if !slices.Equal(counts, []int{1, 1, 0}) {
		t.Errorf("the releases have %v advisories", counts)
	}
	wantCommand(t, r.Client, "npx -y p@1.2.0", "allow")

	const limit = "require: {max_severity: moderate}"
	run, err := r.Core.Policies.DryRun(t.Context(), access.Actor{Role: v1.Operator}, r.Org, []byte(limit), false)
	if err != nil || run.Changed != 2 {
		t.Errorf("the dry run foretells %+v, %v", run.Changes, err)
	}
	for policy, want := range map[string]string{limit: "deny advisory", `rules: [review: 'server.advisories.exists(a, a.severity == "high")']`: "review rule"} {
		enactPolicy(t, r.Client, policy)
		wantCommand(t, r.Client, "npx -y p@1.2.0", want)
		wantCommand(t, r.Client, "npx -y p@1.1.0", want)
		wantCommand(t, r.Client, "npx -y p@1.0.0", "allow")
		wantRun(t, r.Client, "npx -y p@latest", "npx -y p@1.0.0")
		if exported := r.Text(r.OrgPath("/allowlist?format=claude-code")); strings.Contains(exported, "p@1.1.0") || !strings.Contains(exported, "p@1.0.0") {
			t.Errorf("the export is %s", exported)
		}
	}

	mirror, err := host.OpenMirror(t.Context(), host.Config{URL: r.URL, Token: r.As(v1.Host, r.Org).Token})
	noError(t, err)
	defer mirror.Close()
	pinned := func(want string) func() bool {
		return func() bool {
			command, _ := mirror.Pin([]string{"npx", "p"})
			return slices.Contains(command, want)
		}
	}
	registrytest.Eventually(t, "a mirror holds the flawed releases", pinned("p@1.0.0"))
	flaw.Range, flaw.Revision = "introduced=1.1.0 fixed=1.2.0", 1
	folder.Put(flaw)
	registrytest.Eventually(t, "a mirror follows the correction", pinned("p@1.2.0"))
	alerts.want(v1.EventAdvisory, v1.EventAdvisory)
}
