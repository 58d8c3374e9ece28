// Package verify checks Sigstore bundles and reports who signed. It also makes
// them: see [Instance].
//
// A valid signature is genuine, not trusted: anyone can get a Sigstore
// certificate. [Verifier.Verify] therefore accepts every identity and records
// it for a policy to judge, while [Verifier.VerifyFrom] accepts only the signer
// that its caller names.
package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/carded-mcp/carded/card"
)

// Config says what a Verifier trusts. The zero value trusts the public Sigstore
// instance and keeps its root in memory.
type Config struct {
	// RootFiles each hold a trusted_root.json, or several as JSON Lines. They
	// replace the public root, so the network is never used and only KeyFiles
	// matters besides. Each root verifies on its own: one with transparency logs
	// demands a log entry, and one with certificate transparency logs demands an
	// SCT, whatever the others allow.
	RootFiles []string
	// KeyFiles each hold one PEM public key. A bundle signed with such a key
	// needs no certificate, but a root must still vouch for its time.
	KeyFiles []string

	// CacheDir keeps the public root across restarts. What it holds is trusted,
	// so no one else may be able to write to it.
	CacheDir string
	// Offline takes the public root from CacheDir, however old, and never fetches.
	Offline bool
	// TUFMirror is the URL of the TUF repository that publishes the public root,
	// and TUFRoot the root.json that anchors it. Both default to Sigstore's.
	TUFMirror string
	TUFRoot   []byte
	// HTTPClient reaches TUFMirror. The default is [http.DefaultClient].
	HTTPClient *http.Client

	// Logger hears of fetches of the public root. The default discards.
	Logger *slog.Logger
	// Now schedules those fetches. No result depends on it: a signature is
	// judged at the time that a log or timestamp authority vouches for.
	Now func() time.Time
}

// A Verifier checks bundles. It is safe for concurrent use.
type Verifier struct {
	source rootSource
	keys   []publicKey
}

// New reads the configured files and fails if any is unusable. It never uses the
// network: the public root is fetched when the first bundle needs it.
func New(cfg Config) (*Verifier, error) {
	keys, err := loadFiles("key", cfg.KeyFiles, parseKey)
	if err != nil {
		return nil, err
	}
	if len(cfg.RootFiles) == 0 {
		return &Verifier{source: newPublicRoot(cfg), keys: keys}, nil
	}
	roots, err := loadRoots(cfg.RootFiles)
	if err != nil {
		return nil, err
	}
	return &Verifier{source: roots, keys: keys}, nil
}

// Verify checks that bundle signs exactly the bytes of document, by a message
// signature or by an in-toto attestation with their SHA-256 as a subject. Of
// several bundles in JSON Lines, the valid one that was signed last counts.
//
// The status is Valid, Invalid, or Unverifiable when no root or no fitting key is
// at hand. Both arguments may be hostile. The context limits only the wait for
// the public root, so its end never makes a bundle Invalid. Endpoints is left
// for the caller, who can read the document.
func (v *Verifier) Verify(ctx context.Context, document, bundle []byte) card.Signature {
	return v.verifyFile(ctx, Document(document), bundle, anySigner)
}

func anySigner(card.Signer) error { return nil }

// VerifyFrom is like Verify, but a genuine signature by anyone other than the
// expected signer is Invalid.
func (v *Verifier) VerifyFrom(ctx context.Context, want Expected, artifact Artifact, bundle []byte) card.Signature {
	return v.verifyFile(ctx, artifact, bundle, want.check)
}

// Generation returns a hash of the roots and keys now in use. It is the same
// across restarts, and changes when the public root arrives or rotates. It may
// fetch that root, as Verify does.
//
// The same bytes get the same result under the same generation. To keep a
// result, call Generation before Verify: a rotation between the two calls then
// costs one more verification and cannot preserve an outdated result.
func (v *Verifier) Generation(ctx context.Context) string {
	// The lack of a root is a generation like any other.
	roots, _ := v.source.roots(ctx)
	var parts []string
	for _, r := range roots {
		parts = append(parts, fmt.Sprintf("root %x", r.digest))
	}
	for _, k := range v.keys {
		parts = append(parts, fmt.Sprintf("key %x", k.digest))
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(rulesVersion + "\n" + strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:])
}

// rulesVersion is part of every generation. Raise it with any change to what is
// accepted or recorded, so that results kept under the old rules lapse.
const rulesVersion = "3"

// verifyFile returns the result on the best of a file's bundles. The others
// cannot count against it, since whoever serves the file could leave them out.
func (v *Verifier) verifyFile(ctx context.Context, artifact Artifact, file []byte, accept func(card.Signer) error) card.Signature {
	bundles, err := splitBundles(file)
	if err != nil {
		return rejected(err)
	}
	return v.verifyBest(ctx, artifact, bundles, accept)
}

// verifyBest needs at least one bundle.
func (v *Verifier) verifyBest(ctx context.Context, artifact Artifact, bundles [][]byte, accept func(card.Signer) error) card.Signature {
	var results []card.Signature
	for _, data := range bundles {
		sig := v.verifyBundle(ctx, artifact, data)
		if sig.Status == card.Valid {
			if err := accept(sig.Signer); err != nil {
				sig = rejected(err)
			}
		}
		results = append(results, sig)
	}
	return slices.MaxFunc(results, compareResults)
}

// Better returns the one of two results on the same artifact that counts, as among the
// bundles of one file. Unsigned is the worst.
func Better(a, b card.Signature) card.Signature {
	if compareResults(a, b) < 0 {
		return b
	}
	return a
}

// compareResults orders results from worst to best. Valid ones go by time and
// then by subject, so the order of a file's lines does not choose the signer.
func compareResults(a, b card.Signature) int {
	order := []card.SignatureStatus{card.Invalid, card.Unverifiable, card.Valid}
	return cmp.Or(
		cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status)),
		a.SignedAt.Compare(b.SignedAt),
		cmp.Compare(a.Subject, b.Subject),
		cmp.Compare(a.Key, b.Key),
	)
}

func (v *Verifier) verifyBundle(ctx context.Context, artifact Artifact, data []byte) (sig card.Signature) {
	// Bundles come from strangers and pass through many third-party parsers. One
	// that trips a parser must not stop the process.
	defer func() {
		if cause := recover(); cause != nil {
			sig = rejected(fmt.Errorf("the bundle is malformed: %v", cause))
		}
	}()

	b, err := parseBundle(data, artifact)
	if err != nil {
		return rejected(err)
	}
	if b.signedWithKey() {
		sig, err = v.verifyWithKeys(ctx, b)
	} else {
		sig, err = v.verifyWithRoots(ctx, b, nil)
	}
	if err != nil {
		return rejected(err)
	}
	return sig
}

// verifyWithKeys verifies a bundle that has no certificate. Its hint at the key
// is unsigned and of no fixed form, so one that names no key excludes none.
func (v *Verifier) verifyWithKeys(ctx context.Context, b *signedBundle) (card.Signature, error) {
	if i := slices.IndexFunc(v.keys, b.hintsAt); i >= 0 {
		return v.verifyWithRoots(ctx, b, &v.keys[i])
	}
	for i := range v.keys {
		if sig, err := v.verifyWithRoots(ctx, b, &v.keys[i]); err == nil || errors.Is(err, errNoRoot) {
			return sig, err
		}
	}
	return card.Signature{}, errNoKey
}

// verifyWithRoots succeeds if any one root accepts the bundle. Otherwise it
// returns the complaint of the root under which verification got furthest.
func (v *Verifier) verifyWithRoots(ctx context.Context, b *signedBundle, key *publicKey) (card.Signature, error) {
	roots, err := v.source.roots(ctx)
	if err != nil {
		return card.Signature{}, fmt.Errorf("%w: %w", errNoRoot, err)
	}
	var furthest error
	for _, r := range roots {
		sig, err := r.verify(b, key)
		if err == nil {
			return sig, nil
		}
		if furthest == nil || failedStep(err) > failedStep(furthest) {
			furthest = err
		}
	}
	return card.Signature{}, explain(furthest)
}
