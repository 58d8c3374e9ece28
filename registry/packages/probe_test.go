package packages_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/apiclient"
	"github.com/carded-mcp/carded/trust"
)

func (w *world) wantPending(want int) {
	w.t.Helper()
	if got := must(w.api().ProbeCandidates(w.t.Context(), "")); len(got) != want {
		w.t.Fatalf("pending are %+v, want %d", got, want)
	}
}

func (w *world) wantRemark(words string) {
	w.t.Helper()
	if remarks := strings.Join(w.admin.Review(w.id).Remarks, "\n"); !strings.Contains(remarks, words) {
		w.t.Errorf("%q is not in the remarks:\n%s", words, remarks)
	}
}

func TestAFailedProbeIsTriedThreeTimes(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	server := w.add("latest")
	for _, rest := range []time.Duration{time.Hour, 6 * time.Hour, 30 * day} {
		w.wantPending(1)
		must(w.api().ReportProbe(t.Context(), v1.ProbeReport{ServerID: server.ID, Digest: server.Digest, Failure: "no database\x1b" + strings.Repeat("é", 5000)}))
		w.wantRemark("no database")
		w.Advance(rest - time.Minute)
		w.wantPending(0)
		w.Advance(time.Minute)
	}
	w.wantPending(0)
	w.wantRemark("not tried again")
	for _, named := range []string{server.ID, name, purl, purl + "@1.0.0"} {
		if got := must(w.api().ProbeCandidates(t.Context(), named)); len(got) != 1 || !slices.Equal(got[0].Command, command("1.0.0")) || !slices.Equal(got[0].Content, server.Release.Content) {
			t.Errorf("%s gives %+v", named, got)
		}
	}
	w.publish("1.1.0")
	w.check()
	w.wantPending(1)
	if remarks := strings.Join(w.admin.Review(w.id).Remarks, "\n"); strings.Contains(remarks, "no database") {
		t.Errorf("the next release has the failure: %s", remarks)
	}
}

func TestOnlyAWholeProbeOfCheckedBytesCounts(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	server := w.add("latest")
	report := v1.ProbeReport{ServerID: server.ID, Digest: server.Digest, ProbeRun: trust.ProbeRun{Isolation: trust.NoIsolation}, Observation: observation("read")}
	if _, err := w.api().ReportProbe(t.Context(), report); !apiclient.HasStatus(err, http.StatusConflict) {
		t.Errorf("without a digest: %v", err)
	}
	report.Checked, report.Dummies = []string{server.Release.Content[0].Digest}, []string{"API_KEY"}
	for _, lists := range []map[card.Kind]card.List{
		{card.KindTool: {Repeats: true}},
		{card.KindTool: {Whole: true}, card.KindPrompt: {Unreadable: true}},
	} {
		partial := report
		partial.Observation = must(card.Observation{Lists: lists}.Marshal())
		if probe := must(w.api().ReportProbe(t.Context(), partial)); probe.Failure == "" || w.server().Digest != server.Digest {
			t.Errorf("%s counts", partial.Observation)
		}
	}
	must(w.api().ReportProbe(t.Context(), report))
	w.wantRemark("used no sandbox")
	w.wantRemark("API_KEY")
	if failed, worked := w.trail("server.probe_failed"), w.trail("server.probed"); len(failed) != 2 || len(worked) != 1 || !strings.Contains(string(worked[0].Detail), report.Checked[0]) {
		t.Errorf("the trail has %+v and %+v", failed, worked)
	}
}

func TestAddingRefusesAProbeOfAnotherRelease(t *testing.T) {
	w := start(t)
	w.publish("1.0.0")
	request := v1.LocalServerRequest{Name: name, Command: command("latest")}
	target := must(w.api().ProbeTarget(t.Context(), request))
	if !slices.Equal(target.Command, command("1.0.0")) {
		t.Errorf("the target is %+v", target)
	}
	w.wantPending(0)
	w.publish("1.1.0")
	request.Observation, request.Probe = observation("read"), &trust.ProbeRun{Isolation: "bubblewrap", Checked: []string{target.Content[0].Digest}}
	if _, err := w.api().AddLocalServer(t.Context(), request); !apiclient.HasStatus(err, http.StatusConflict) {
		t.Errorf("got %v", err)
	}

	w.admin.Revoke(trust.Target{Package: purl + "@1.1.0"})
	for version, words := range map[string]string{"latest": "revoked", "9.9.9": "no digest"} {
		if _, err := w.api().ProbeTarget(t.Context(), v1.LocalServerRequest{Command: command(version)}); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", version, err)
		}
	}
}
