package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/binary"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/trust"
)

const deployDir = "../../deploy/"

// wantNames checks that each match of a pattern in the files below the paths is
// also one in known.
func wantNames(t *testing.T, pattern, known string, paths ...string) {
	t.Helper()
	name := regexp.MustCompile(pattern)
	exist, checked := name.FindAllString(known, -1), 0
	for _, path := range paths {
		noError(t, filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			for _, used := range name.FindAllString(string(readFile(t, file)), -1) {
				checked++
				if !slices.Contains(exist, used) {
					t.Errorf("%s names %s, which carded does not have", file, used)
				}
			}
			return nil
		}))
	}
	if checked == 0 {
		t.Errorf("nothing in %v matches %s", paths, pattern)
	}
}

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	t.Parallel()
	in := serve(t, "--advisories", t.TempDir())
	in.wantDecision(t, exampleEndpoint, trust.Deny, trust.ReasonUnknown) // a route has no series until it is used
	metrics, files := in.get(t, "/metrics", in.token), []string{deployDir + "prometheus", deployDir + "grafana"}
	wantNames(t, `\b(carded|process|go)_[a-z_]+`, metrics, files...)
	wantNames(t, `\b(route|outcome)="[^"]*"|\bstatus="[a-z]+"`, metrics, files[0])
	wantNames(t, `/v1/[a-z/:]+|\bwould_be\b`, metrics, files[1])
}

func TestDeploymentsUseSettingsThatExist(t *testing.T) {
	t.Parallel()
	help := newCLI(t).run(t, exitOK, "serve", "--help").Stdout
	files := []string{deployDir + "helm", deployDir + "systemd/carded.service", deployDir + "compose.yaml", deployDir + "prometheus"}
	wantNames(t, `--[a-z][a-z-]+`, help, files...)
	wantNames(t, `CARDED_[A-Z_]+`, help, append(files, deployDir+"Dockerfile")...)
	wantNames(t, `--pending|CARDED_[A-Z_]+`, newCLI(t).run(t, exitOK, "probe", "--help").Stdout, deployDir+"systemd/carded-probe.service")
}

func deployTool(t *testing.T, name string) cli {
	t.Helper()
	return cli{binary.Program{Path: need.Program(t, name)}}
}

// systemd-analyze wants the unit's program to exist, and reports an unknown
// setting only in its output.
func TestTheSystemdUnitsAreValid(t *testing.T) {
	t.Parallel()
	analyze, args, dir := deployTool(t, "systemd-analyze"), []string{"verify"}, t.TempDir()
	own, _ := filepath.Glob(deployDir + "systemd/*") // the patterns are well-formed
	fleet, _ := filepath.Glob(deployDir + "fleet/systemd/*")
	for _, path := range slices.Concat(own, fleet) {
		name, unit := filepath.Base(path), regexp.MustCompile(`/usr/local/bin/carded\S*`).ReplaceAllLiteralString(string(readFile(t, path)), newCLI(t).Path)
		noError(t, os.WriteFile(filepath.Join(dir, name), []byte(unit), 0o644))
		args = append(args, filepath.Join(dir, name))
	}
	got := analyze.run(t, exitOK, args...)
	if said := got.Stdout + got.Stderr; strings.Contains(said, "carded.") || regexp.MustCompile(`carded-\w+\.`).MatchString(said) {
		t.Errorf("systemd-analyze complains of a unit:\n%s", said)
	}
}

func TestTheProbeWorkflowFailsOnlyForItsOwnFaults(t *testing.T) {
	t.Parallel()
	script := lastScript(t, "probe.yml")
	shell := deployTool(t, "bash").with("PATH=" + filepath.Dir(newCLI(t).Path) + string(filepath.ListSeparator) + os.Getenv("PATH"))
	in := serve(t)
	token := strings.TrimSpace(in.line(t, exitOK, "tokens create ci --role probe").Stdout)
	shell.with("CARDED_URL="+in.URL, "CARDED_TOKEN="+token).run(t, exitOK, "-ec", script).wantText(t, "No candidate")
	shell.with("CARDED_URL="+in.URL, "CARDED_TOKEN=wrong").run(t, exitNo, "-ec", script).wantText(t, "token")
}

func TestAlertsFireOnFaultsOnly(t *testing.T) {
	t.Parallel()
	deployTool(t, "promtool").run(t, exitOK, "test", "rules", deployDir+"prometheus/alerts_test.yaml").wantText(t, "SUCCESS")
}

func TestTheComposeFileIsValid(t *testing.T) {
	t.Parallel()
	deployTool(t, "docker-compose").run(t, exitOK, "-f", deployDir+"compose.yaml", "config").wantText(t, "host_ip: 127.0.0.1")
}

func TestTheChartRenders(t *testing.T) {
	t.Parallel()
	helm := deployTool(t, "helm").with("KUBECONFIG=" + os.DevNull)
	const chart, required = deployDir + "helm/carded", "--set=publicURL=https://carded.example,existingSecret=carded"
	helm.run(t, exitNo, "template", chart).wantText(t, "existingSecret must")
	helm.run(t, exitOK, "lint", "--strict", chart, required)
	helm.run(t, exitOK, "template", chart, required).wantText(t, "--role=both", "kind: PodDisruptionBudget", "kind: NetworkPolicy")
	split := helm.run(t, exitOK, "template", chart, required, "--set=crawl.replicas=2,tlsSecret=tls,trustedProxies={10.0.0.0/8},networkPolicy.from=null")
	split.wantText(t, "--role=serve", "--role=crawl", "--tls-cert", "scheme: HTTPS", "CARDED_TRUSTED_PROXIES")
	if strings.Contains(split.Stdout, "ingress:") {
		t.Error("a network policy that names nobody has an ingress rule")
	}
}
