package lint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card/author"
)

// random is joined to its prefixes at run time, so that no scanner finds a token here.
const random = "q7Zk2Vw9Rt4Lm8Xc3Bn6Hy1Jd5Fs0Ga7Pe2U"

func TestSecretsAreFoundAndNeverRepeated(t *testing.T) {
	for _, members := range []string{
		`"note":"use ghp_@ here"`,
		`"note":"sk-proj-@"`,
		`"note":"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZSJ9.@"`,
		`"note":"-----BEGIN EC PRIVATE KEY-----\n@@\n"`,
		`"note":"postgres://app:@\u0040db.acme.test/app"`,
		`"headers":{"Authorization":"Bearer @"}`,
		`"headers":[{"value":"@","name":"X-Api-Key"}]`,
		`"variables":{"tenant":{"default":"@","isSecret":true}}`,
		`"env":{"ACME_TOKEN":"@"}`,
		`"client_secret":"@"`,
		`"endpoint":"http://other.example/mcp?api_key=@"`,
		`"endpoint":"http://other.example/ghp_@/mcp"`,
		`"ghp_@":{"password":"@"}`,
		"// ghp_@\n\"a\":1",
	} {
		findings := checkFile(t, author.CardPath, cardAt("https://acme.example/mcp", strings.ReplaceAll(members, "@", random)+","))
		if !strings.Contains(codes(findings), "secret") {
			t.Errorf("%s: no secret was found", members)
		}
		if shown := fmt.Sprintf("%+v", findings); strings.Contains(shown, random[:12]) {
			t.Errorf("%s: the secret is repeated in %s", members, shown)
		}
	}
}

func TestStandInsAreNoSecrets(t *testing.T) {
	for _, members := range []string{
		`"headers":{"Authorization":"Bearer YOUR_ACCESS_TOKEN_HERE"}`,
		`"headers":[{"name":"Authorization","value":"Bearer {token}","isSecret":true}]`,
		`"note":"ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx or https://user:password@host"`,
		`"note":"Bearer authentication/authorization, see sk-learn-compatible-estimator-interface-docs"`,
		`"apiKey":"ACME_PRODUCTION_API_KEY","token":"0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"`,
		`"publicKey":"@","sha256":"@","nextPageToken":"@"`,
		`"secret":"GetSecretValueCommand"`,
	} {
		findings := checkFile(t, author.CardPath, cardAt("https://acme.example/mcp", strings.ReplaceAll(members, `"@"`, `"`+random+`"`)+","))
		if strings.Contains(codes(findings), "secret") {
			t.Errorf("%s: %+v", members, findings)
		}
	}
}
