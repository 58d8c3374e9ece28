package verify_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/test/testkit/sigstoretest"
	"github.com/carded-mcp/carded/verify"
)

var (
	document = []byte("{\"name\": \"com.acme/issues\"}\n")
	release  = sigstoretest.GitHubWorkflow("acme/issues", "refs/tags/v1.0.0")
	signedAt = time.Date(2024, time.March, 1, 12, 0, 0, 0, time.UTC)
)

// must unwraps the result of a set-up step that has no reason to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tempFile(tb testing.TB, content []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

// trusting returns a verifier for one instance and any keys.
func trusting(tb testing.TB, in *sigstoretest.Instance, keys ...*sigstoretest.Key) *verify.Verifier {
	tb.Helper()
	cfg := verify.Config{RootFiles: []string{tempFile(tb, in.TrustedRoot())}}
	for _, key := range keys {
		cfg.KeyFiles = append(cfg.KeyFiles, tempFile(tb, key.PublicPEM()))
	}
	return must(verify.New(cfg))
}

func decode(bundle []byte) *protobundle.Bundle {
	var b protobundle.Bundle
	return must(&b, protojson.Unmarshal(bundle, &b))
}

// edited returns a changed copy of a bundle.
func edited(bundle []byte, edit func(*protobundle.Bundle)) []byte {
	b := decode(bundle)
	edit(b)
	return must(protojson.Marshal(b))
}

func wantValid(tb testing.TB, got card.Signature) {
	tb.Helper()
	if got.Status != card.Valid || got.Problem != "" {
		tb.Fatalf("got %s (%s), want valid", got.Status, got.Problem)
	}
}

// wantRejected also checks that the result repeats none of the bundle's claims.
func wantRejected(tb testing.TB, got card.Signature, status card.SignatureStatus, problem string) {
	tb.Helper()
	if got.Status != status || got.Problem == "" || !strings.Contains(got.Problem, problem) {
		tb.Fatalf("got %s (%s), want %s (%s)", got.Status, got.Problem, status, problem)
	}
	if got.Signer != (card.Signer{}) || got.Ref != "" || got.Commit != "" || !got.SignedAt.IsZero() || got.LogIndex != nil {
		tb.Fatalf("a rejection has details of a signer: %+v", got)
	}
}
