package publisher

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/test/testkit/need"
)

// cosign runs the real program. Callers must name the instance's files, or it
// would turn to the public Sigstore.
func (d *signingDesk) cosign(args string) {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "cosign", strings.Fields(args)...)
	cmd.Env = []string{"HOME=" + os.Getenv("HOME"), "COSIGN_PASSWORD=" + testKeyPassword}
	if output, err := cmd.CombinedOutput(); err != nil {
		d.t.Fatalf("cosign %s: %v\n%s", args, err, output)
	}
}

func TestSignAndVerifyAgreeWithCosign(t *testing.T) {
	need.Program(t, "cosign")
	for _, tt := range []struct{ name, signer, expected string }{
		{"identity", " --identity-token token", " --certificate-identity " + signingWorkflow.Subject + " --certificate-oidc-issuer " + signingWorkflow.Issuer},
		{"key", " --key cosign.key", " --key cosign.pub"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := newSigningDesk(t)
			d.cosign("generate-key-pair")
			t.Setenv("COSIGN_PASSWORD", testKeyPassword)
			d.write("token", []byte(d.token)) // cosign minds a final newline
			d.write("predicate.json", []byte("{}"))
			signing, checking := " card.json"+tt.signer+privateInstance, " card.json --trusted-root root.json"+tt.expected

			d.carded("sign --bundle ours.json"+signing, 0, "Signed")
			d.cosign("verify-blob --bundle ours.json" + checking)

			d.cosign("sign-blob --yes --bundle signed.json" + signing)
			d.carded("verify --bundle signed.json"+checking, 0, "Verified")

			d.cosign("attest-blob --yes --predicate predicate.json --bundle attested.json" + signing)
			d.carded("verify --bundle attested.json"+checking, 0, "Verified")
		})
	}
}
