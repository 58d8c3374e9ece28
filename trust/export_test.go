package trust_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/trust"
)

func (l *listing) exported() trust.Export {
	c := catalogOf(l)
	return c.Export(org, "acme/issues", c.Server(l.ID), now)
}

// storedByTheRelease leaves the approval as one from before launches were kept is loaded.
func (l *listing) storedByTheRelease() *listing {
	baseline := &l.Baselines[0]
	baseline.Coverage.Launches, baseline.Coverage.Headers = nil, nil
	baseline.Compare(l.approved, l.content, &l.Server)
	return l
}

func TestAStoredSecretIsNeverExported(t *testing.T) {
	const key = "ctx7sk-0a1b2c3d-4e5f-6a7b-8c9d"
	m := manifest{launch: `"command":"npx","args":["p@1.0.0","--api-key","` + key + `"]`}
	for _, l := range []*listing{list(1, m).approve(), list(1, m).approve().storedByTheRelease()} {
		got := l.exported().Releases[0].Launches[0]
		if got.Commands != nil || got.Manifests != nil || got.NoCommand == nil || got.NoManifest == nil || strings.Contains(fmt.Sprint(got), key) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAReleasedApprovalExportsWhatItsFactsProve(t *testing.T) {
	m := manifest{launch: `"packages":[{"registryType":"npm","identifier":"p","version":"1.0.0","registryBaseUrl":"https://npm.example","packageArguments":["--read-only"]}]`}
	got := list(1, m).approve().storedByTheRelease().exported().Releases[0].Launches[0]
	command, _ := got.Manifests[0].Command()
	if want := "npx -y --registry https://npm.example p@1.0.0 --read-only"; command.String() != want || got.Commands != nil {
		t.Errorf("got %s and the commands %v, want %s and none", command, got.Commands, want)
	}
}

func TestOnlyReviewedHeadersAreExported(t *testing.T) {
	with := func(headers string) manifest {
		return manifest{launch: `"remotes":[{"type":"streamable-http","url":"` + endpoint + `","headers":[` + headers + `]}]`}
	}
	const region = `{"name":"X-Region","isRequired":true}`
	l := list(1, with(region)).approve().becomes(with(region + `,{"name":"X-Mode","value":"write"}`))
	if got := l.exported(); len(got.Endpoints) != 1 || !reflect.DeepEqual(got.Headers, []card.Input{{Name: "x-region", IsRequired: true}}) {
		t.Errorf("got %v with %+v", got.Endpoints, got.Headers)
	}
	if got := l.storedByTheRelease().exported().Headers; !reflect.DeepEqual(got, []card.Input{{Name: "x-region", IsSecret: true}}) {
		t.Errorf("a released approval gives %+v", got)
	}
}

func TestOnlyAnArgumentWithoutAValueIsOptional(t *testing.T) {
	c := catalogOf(list(1, manifest{launch: `"packages":[{"registryType":"npm","identifier":"p","version":"1.0.0","packageArguments":[
		{"type":"named","name":"--read-only"},{"type":"named","name":"--port","format":"number"},{"type":"positional","valueHint":"dir","isRequired":true,"isRepeated":true}]}]`}).approve())
	for args, want := range map[string]string{
		"--read-only /a": "allow approved", "--read-only --port 1 /a /b": "allow approved",
		"/a": "deny unknown", "--read-only": "deny unknown", "--read-only /a --write": "deny unknown",
	} {
		expect(t, c.Decide(org, byCommand("npx p@1.0.0 "+args), now), want)
	}
}
