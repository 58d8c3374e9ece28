package trust_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/need"
	"github.com/carded-mcp/carded/trust"
)

func wantedAs(t *testing.T, asked trust.Locator) trust.Locator {
	t.Helper()
	question, err := asked.Question()
	if err != nil {
		t.Fatalf("%s: %v", asked, err)
	}
	wanted := question.Wanted()
	if again := wanted.Concealed(); again != wanted {
		t.Errorf("%s is wanted as %s, and that as %s", asked, wanted, again)
	}
	return wanted
}

func TestWantedURLsKeepNames(t *testing.T) {
	t.Parallel()
	for address := range strings.FieldsSeq(`
		a.example/s3/mcp a.example/k8s/mcp a.example/GitHub/mcp a.example/v1beta2/mcp a.example/oauth2/mcp a.example/v2alpha1/route53
		ec2.us-east-1.amazonaws.com/mcp ec2-154-212-134-156.ap-southeast-2.compute.amazonaws.com a.example/2025-03-26/mcp
		a.example/log4j/i18n/auth0/m365/neo4j a.example/GooglePlayConsoleMcp/streamable_http a.example/@acme/sequential-thinking-server
		mcp-prod-01.k8s-eu-west-2.corp.example:8443/mcp 10.20.30.40/sse [2001:db8::1]/mcp xn--80akhbyknj4f.example/%E6%A4%9C%E7%B4%A2
		a.example/mcp;v=2 a.example/auth/github/mcp a.example/token/mcp a.example/v1.2.3/mcp.json a.example/PostgreSQL/DynamoDB/BigQuery
		a.example/sk-learn-server/hidden1 a.example/release20250326/gpt-4o-mini/win32-x64 modelcontextprotocol.example/k8s-mcp-v2
		a.example/k8s-e2e-s3/v1p1beta1/EC2/AWS/secrets-manager/tokenizer`) {
		if got := wantedAs(t, trust.Locator{Endpoint: "https://" + address}); got.Endpoint != "https://"+address || got.HasHiddenPart() {
			t.Errorf("%s is wanted as %s", address, got)
		}
	}
}

func TestWantedURLsHideSecrets(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"a.example/s/SECRETKEY123456/mcp":                     "a.example/s/{hidden1}/mcp",
		"SECRETKEY123456.mcp.a.example/s3/a1b2c3d4":           "{hidden1}.mcp.a.example/s3/{hidden2}",
		"mcp-9f86d081884c7d65.a.example:8443":                 "{hidden1}.a.example:8443",
		"me:hunter2@a.example/mcp?key=hunter2#hunter2":        "a.example/mcp",
		"a.example/mcp;jsessionid=abc;v=2;x=Zk3Qp9Xw2L":       "a.example/mcp;jsessionid={hidden1};v=2;x={hidden2}",
		"a.example/api_key=hunter2/token/hunter2/sse":         "a.example/api_key={hidden1}/token/{hidden2}/sse",
		"a.example/to/https://me:hunter2@b.example/mcp":       "a.example/to/https://{hidden1}/mcp",
		"a.example/to/b.example%2Fmcp%3Fkey%3Dhunter2":        "a.example/to/{hidden1}",
		"a.example/mcp%3Fkey=hunter4":                         "a.example/{hidden1}",
		"a.example/mcp%3fq=hunter4/mcp%23hunter4":             "a.example/{hidden1}/{hidden2}",
		"a.example/mcp%253Fkey=hunter4/key%3Dhunter4":         "a.example/{hidden1}/{hidden2}",
		"a.example/mcp%26key=hunter4/mcp%3Bkey=hunter4":       "a.example/mcp%26key={hidden1}/mcp%3Bkey={hidden2}",
		"a.example/123e4567-e89b-12d3-a456-426614174000/sse":  "a.example/{hidden1}/sse",
		"a.example/c2VjcmV0OmtleQ==/4111-1111-1111-1111":      "a.example/{hidden1}/{hidden2}",
		"a.example/sk-live-abcdef1234567890/deadbeefcafebabe": "a.example/{hidden1}/{hidden2}",
		"a.example/T0KEN/s3cr3t/TOPSECRET":                    "a.example/{hidden1}/{hidden2}/{hidden3}",
		"a.example/{hidden1}/mcp":                             "a.example/{hidden1}/mcp",
	} {
		for _, asked := range []trust.Locator{{Endpoint: "https://" + address}, {Command: "npx -y mcp-remote 'https://" + address + "'"}} {
			if got := wantedAs(t, asked); got != (trust.Locator{Endpoint: "https://" + want}) || got.HasHiddenPart() != strings.Contains(want, "{") {
				t.Errorf("%s is wanted as %s, want %s", asked, got, want)
			}
		}
	}
	if got := wantedAs(t, trust.Locator{Command: "Zk3Qp9Xw2LmT7vB4 --stdio"}); got != (trust.Locator{}) {
		t.Errorf("a key in place of a program is wanted as %s", got)
	}
}

func TestWantedURLsHideGeneratedKeys(t *testing.T) {
	t.Parallel()
	source := rand.NewChaCha8([32]byte{})
	random := func(n int) []byte {
		b := make([]byte, n)
		_, _ = source.Read(b) // it cannot fail
		return b
	}
	drawn := func(alphabet string, n int) string {
		text := random(n)
		for i, b := range text {
			text[i] = alphabet[int(b)%len(alphabet)]
		}
		return string(text)
	}
	const lower, digits, samples = "abcdefghijklmnopqrstuvwxyz", "0123456789", 1000
	mixed := lower + strings.ToUpper(lower) + digits
	for _, kind := range []struct {
		name    string
		key     func() string
		mayMiss int
	}{
		{"16 hex", func() string { return hex.EncodeToString(random(8)) }, 0},
		{"UUID", func() string {
			return fmt.Sprintf("%x-%x-%x-%x-%x", random(4), random(2), random(2), random(2), random(6))
		}, 0},
		{"32 base64", func() string { return base64.RawURLEncoding.EncodeToString(random(24)) }, 2},
		{"prefixed", func() string { return "acme_live_" + drawn(mixed, 24) }, 2},
		{"32 letters", func() string { return drawn(lower, 32) }, 2},
		{"16 mixed", func() string { return drawn(mixed, 16) }, 10},
		{"16 letters", func() string { return drawn(lower, 16) }, 20},
		{"12 mixed", func() string { return drawn(mixed, 12) }, 30},
	} {
		for _, place := range []string{"https://%s.a.example/mcp", "https://a.example/%s/mcp"} {
			missed := 0
			for range samples {
				if !wantedAs(t, trust.Locator{Endpoint: fmt.Sprintf(place, kind.key())}).HasHiddenPart() {
					missed++
				}
			}
			t.Logf("%s in %s: %d of %d missed", kind.name, place, missed, samples)
			if missed > kind.mayMiss {
				t.Errorf("%s: too many missed", kind.name)
			}
		}
	}
}

func TestWantedURLsKeepRealAddresses(t *testing.T) {
	t.Parallel()
	anyURL, addresses := regexp.MustCompile(`https?://[\w./:@%~-]+`), map[string]bool{}
	for _, folder := range []string{"configs", "sites", "histories"} {
		files := os.DirFS(need.TestData(t, folder))
		err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(files, name)
			for _, found := range anyURL.FindAll(text, -1) {
				if address, err := card.ParseAddress(string(found)); err == nil {
					addresses[address.String()] = true
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	hidden := 0
	for address := range addresses {
		if wanted := wantedAs(t, trust.Locator{Endpoint: address}); wanted.HasHiddenPart() {
			hidden++
			t.Logf("%s is wanted as %s", address, wanted)
		}
	}
	t.Logf("%d of %d have a hidden part", hidden, len(addresses))
	if len(addresses) == 0 || hidden*50 > len(addresses) {
		t.Error("more than one in 50 has a hidden part")
	}
}
