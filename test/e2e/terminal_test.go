package e2e

import (
	"os"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
)

// escapes would clear the screen, set the title, ring, overwrite and forge
// lines, and reverse the text. The marker shows that they reached the output.
const (
	marker  = "MARKER"
	escapes = marker + "\x1b[2J\x1b]0;title\a\u009b31m\r\b\x00\x7f\u202e\nforged"
)

func (o output) wantInert(t *testing.T) {
	t.Helper()
	text := o.Stdout + o.Stderr
	active := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	if strings.ContainsFunc(text, active) || strings.Contains(text, "\nforged") || !utf8.ValidString(text) {
		t.Errorf("a terminal would obey some of %q", text)
	}
}

func TestEscapesInACardStayInert(t *testing.T) {
	t.Parallel()
	in, pub := serve(t, "--log-level", "debug"), newPublisher(t)
	plain := pub.card.file(t)
	pub.publish(t)
	server := in.addServer(t, pub.URL)
	in.approve(t, server)

	pub.card.Name += escapes
	pub.card.Version += escapes
	pub.card.Description += escapes
	pub.card.Auth.Scopes = append(pub.card.Auth.Scopes, escapes)
	pub.card.Auth.Schemes = append(pub.card.Auth.Schemes, escapes)
	pub.card.Tools = append(pub.card.Tools, tool{Name: escapes, Description: escapes})
	pub.card.Remotes = append(pub.card.Remotes, remote{Type: escapes, URL: pub.URL + "/" + escapes})
	signer := sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1")
	signer.Ref += escapes
	bundle, err := sigstore.Sign(pub.card.encode(t), signer, time.Now())
	noError(t, err)
	pub.publish(t)
	pub.Put(cardPath+bundleSuffix, bundle)
	file := pub.card.file(t)
	noError(t, os.WriteFile(file+bundleSuffix, bundle, 0o600))

	for _, tt := range []struct {
		status int
		args   []string
	}{
		{exitOK, []string{"inspect", pub.URL}},
		{exitOK, []string{"inspect", file}},
		{exitNo, []string{"diff", plain, file}},
		{exitOK, []string{"verify", file, "--certificate-identity", signer.Subject, "--certificate-oidc-issuer", signer.Issuer}},
		{exitOK, []string{"add", pub.URL}},
		{exitOK, []string{"origins", server.OriginID}},
		{exitOK, []string{"list"}},
		{exitOK, []string{"show", server.ID}},
		{exitNo, []string{"check", pub.endpoint}},
	} {
		for _, format := range []string{"--json=false", "--json"} {
			t.Run(tt.args[0]+format, func(t *testing.T) {
				result := in.run(t, tt.status, append(tt.args, format)...)
				result.wantText(t, marker)
				result.wantInert(t)
			})
		}
	}

	approved := in.run(t, exitOK, "approve", server.ID, "--yes")
	approved.wantText(t, marker)
	approved.wantInert(t)
	id := in.revoke(t, server.ID).ID
	in.run(t, exitOK, "revocations").wantInert(t)
	in.run(t, exitOK, "lift", id, "--reason", "cleared").wantInert(t)
	output(in.Stop()).wantInert(t)
}
