package e2e

import (
	"slices"
	"strings"
	"testing"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/launch"
)

// line runs a command that is written as for a shell.
func (c cli) line(t *testing.T, status int, line string) output {
	t.Helper()
	args, err := launch.ParseCommand(line)
	noError(t, err)
	return c.run(t, status, args...)
}

// wantNoText checks that no phrase is on either stream.
func (o output) wantNoText(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(o.Stdout+o.Stderr, phrase) {
			t.Errorf("%q is in:\n%s%s", phrase, o.Stdout, o.Stderr)
		}
	}
}

func TestAdminSetsTermsForALaunch(t *testing.T) {
	t.Parallel()
	in := serve(t)
	in.line(t, exitOK, "add --name files -- npx -y p@1.0.0 {dir}")
	in.line(t, exitOK, "show files").wantText(t, "names: dir.")
	in.line(t, exitError, "approve files --yes --args '[{dir}'").wantText(t, "args:", "[")
	in.line(t, exitError, "approve files --yes --env NODE_OPTIONS=hunter2").wantNoText(t, "hunter2")

	const terms = "mode=ro; the arguments `{dir...} [--mode {mode}]`; setting NODE_OPTIONS"
	in.line(t, exitOK, "approve files --yes --args '{dir...} [--mode {mode}]' --value mode=ro --env NODE_OPTIONS")
	in.line(t, exitOK, "approvals files").wantText(t, terms)
	in.line(t, exitOK, "show files").wantText(t, "Terms", "setting NODE_OPTIONS")
	allowed := in.line(t, exitOK, "check --env NODE_OPTIONS -- bunx p@1.0.0 /private/a /private/b --mode ro")
	allowed.wantText(t, "A guard would run: bunx p@1.0.0")
	allowed.wantNoText(t, "/private")
	in.line(t, exitNo, "check -- npx p@latest /a").wantText(t, "unpinned", "A guard would run: npx p@1.0.0")
	in.line(t, exitNo, "check -- npx p@1.0.0 /a --mode rw").wantText(t, "value_not_approved")
	in.line(t, exitNo, "check --env PYTHONPATH -- npx p@1.0.0 /a").wantText(t, "env_not_approved")
	in.line(t, exitError, "check --env PYTHONPATH=/x -- npx p@1.0.0 /a").wantText(t, "without their values")

	in.line(t, exitOK, "approve files --yes --args any --no-env")
	in.line(t, exitOK, "check -- npx p@1.0.0 --anything")
	in.line(t, exitNo, "check --env NODE_OPTIONS -- npx p@1.0.0 /a")
	in.line(t, exitOK, "approve files --yes --shown-args")
	in.line(t, exitNo, "check -- npx p@1.0.0 /a /b")
}

func TestAdminRetiresReleases(t *testing.T) {
	t.Parallel()
	in := serve(t)
	for _, version := range []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0"} {
		in.line(t, exitOK, "add --name m -- npx -y p@"+version)
		in.line(t, exitOK, "approve m --yes")
	}
	in.line(t, exitOK, "add --name m -- npx -y p@5.0.0")
	in.line(t, exitOK, "retire m 1.0.0 --note old").wantText(t, "no longer allows")
	in.line(t, exitOK, "retire m 2.0.0 --after 14d").wantText(t, "Hosts can use the release `2.0.0` until")
	in.line(t, exitOK, "block pkg:npm/p@3.0.0 --reason malware")
	in.line(t, exitError, "retire m 4.0.0 --after never").wantText(t, "neither a duration")
	in.line(t, exitError, "retire m 5.0.0").wantText(t, "not among the approved releases")

	in.line(t, exitNo, "check -- npx -y p@1.0.0").wantText(t, "retired")
	in.line(t, exitOK, "check -- npx -y p@2.0.0")
	in.line(t, exitOK, "show m").wantText(t, "@5.0.0: candidate", "@4.0.0: approved", "@3.0.0: revoked", "@2.0.0: retires at 2", "@1.0.0: retired at 2")
	in.line(t, exitOK, "approvals m").wantText(t, "pkg:npm/p@2.0.0 until 2")

	in.line(t, exitOK, "reject m --yes --note no")
	in.line(t, exitOK, "policy set "+tempFile(t, "policy.yaml", []byte("require: {transports: [sse]}")))
	var states []v1.ReleaseState
	for _, release := range runJSON[v1.Server](t, in.cli, exitOK, "show", "m").Releases {
		states = append(states, release.State)
	}
	if want := []v1.ReleaseState{v1.ReleaseRejected, v1.ReleaseHeld, v1.ReleaseRevoked, v1.ReleaseHeld, v1.ReleaseRetired}; !slices.Equal(states, want) {
		t.Errorf("the states are %v, want %v", states, want)
	}
}

func TestAdminApprovesWhatHostsWant(t *testing.T) {
	t.Parallel()
	in := serve(t)
	const asked, other = "check -- npx -y p@2.0.1 /home/me/docs", "check -- npx -y p@2.0.1 --root /home/me"
	in.line(t, exitNo, asked)
	queue := in.line(t, exitOK, "queue")
	queue.wantText(t, "pkg:npm/p@2.0.1", `npx -y p@2.0.1 \{arg}`)
	queue.wantNoText(t, "/home/me")
	in.line(t, exitError, "approve pkg:npm/p@2.0.1").wantText(t, "--yes")
	in.line(t, exitError, "approve --yes -- npx -y p@2.0.1 /home/me/docs").wantText(t, "as the queue has it")
	in.line(t, exitError, "approve --yes pkg:npm/q@1.0.0").wantText(t, "not wanted")

	in.line(t, exitNo, other)
	in.line(t, exitError, "approve --yes pkg:npm/p@2.0.1").wantText(t, "{arg}", "--root")
	in.line(t, exitOK, "list").wantNoText(t, "srv_")
	first := in.line(t, exitOK, "approve --yes --name files -- npx -y p@2.0.1 '{arg}'")
	first.wantText(t, "not enough", `wanted  carded approve -- npx -y p@2.0.1 --root \{root}`)
	first.wantNoText(t, "Hosts are allowed")
	in.line(t, exitOK, asked)
	in.line(t, exitOK, "approve --yes pkg:npm/p@2.0.1").wantText(t, "Approved files", "Hosts are allowed")
	in.line(t, exitOK, asked)
	in.line(t, exitOK, other)
	in.line(t, exitOK, "queue").wantText(t, "Nothing waits")
	in.line(t, exitError, "approve files --yes --release 3.0.0").wantText(t, "wanted")

	in.line(t, exitNo, "check -- uvx q --port 1")
	in.line(t, exitNo, "check -- uvx q --debug")
	in.line(t, exitNo, "check -- uvx q --trace")
	in.line(t, exitOK, "dismiss --note no -- uvx q --debug")
	in.line(t, exitOK, "dismiss --note no 'uvx q --trace'")
	in.line(t, exitError, "approve --yes pkg:pypi/q").wantText(t, "no exact release", "--release VERSION")
	in.line(t, exitOK, "approve --yes pkg:pypi/q --release 1.4.0")
	in.line(t, exitNo, "check -- uvx q --port 1").wantText(t, "A guard would run: uvx q@1.4.0 --port")
}

func TestAdminWhoAddsTheWantedPackageIsToldWhatIsMissing(t *testing.T) {
	t.Parallel()
	in := serve(t)
	const asked, next = "check -- npx -y p@2.0.1 /home/me/docs", `approve -- npx -y p@2.0.1 \{arg}`
	in.line(t, exitNo, asked)
	in.line(t, exitOK, "add pkg:npm/p@2.0.1")
	approved := in.line(t, exitOK, "approve pkg:npm/p@2.0.1 --yes")
	approved.wantText(t, "not enough", next)
	approved.wantNoText(t, "Hosts are allowed")
	in.line(t, exitOK, "queue").wantText(t, "{arg}")

	in.with("CARDED_APPROVE_YES=true").line(t, exitOK, next).wantText(t, "Hosts are allowed")
	in.line(t, exitOK, asked)
	in.line(t, exitOK, "check pkg:npm/p@2.0.1")
}

func TestAdminIsNeverToldThatARefusedHostIsAllowed(t *testing.T) {
	t.Parallel()
	in := serve(t)
	const image = "example.test/image@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	for _, tt := range []struct{ command, flags, mended string }{
		{"docker run -i --rm -v /home/me:/data " + image, "", "--value volume=/home/me:/data"},
		{"env NODE_OPTIONS=--inspect npx -y a@1.0.0", "", "--env NODE_OPTIONS"},
		{"npx -y --registry https://npm.example b@1.0.0", "", "--value registry=https://npm.example"},
		{"npx -y c@1.0.0 /home/me", "--args=--read-only", "--args {dir}"},
	} {
		in.line(t, exitNo, "check -- "+tt.command)
		wanted := runJSON[v1.Queue](t, in.cli, exitOK, "queue", "--kind", "wanted").Items[0]
		result := decode[v1.RulingResult](t, in.line(t, exitOK, "approve --json --yes "+tt.flags+" -- "+wanted.Launch).Stdout)
		if result.Hosts.Suffice() || strings.Contains(result.Hosts.Message, "Hosts are allowed") {
			t.Errorf("%s is still refused, and the admin reads: %+v", tt.command, result.Hosts)
		}
		in.line(t, exitOK, "queue").wantNoText(t, "Nothing waits")
		in.line(t, exitNo, "check -- "+tt.command)
		in.line(t, exitOK, "approve --yes "+result.ServerID+" "+tt.mended).wantText(t, "are allowed to connect")
		in.line(t, exitOK, "check -- "+tt.command)
	}
}

func TestAdminsKeyBecomesAPlaceholder(t *testing.T) {
	t.Parallel()
	in := serve(t)
	const key = "ctx7sk-0a1b2c3d-4e5f-6789-abcd-ef0123456789"
	added := in.line(t, exitOK, "add -- npx p@1.0.0 --api-key "+key)
	added.wantText(t, "became a placeholder", `--api-key \{api-key}`)
	added.wantNoText(t, key)
	in.line(t, exitOK, "log --jsonl").wantNoText(t, key)
	in.line(t, exitOK, "add -- npx p@1.0.0 --read-only").wantNoText(t, "placeholder")
}
