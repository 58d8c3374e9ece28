package sigstoretest

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/go-json-experiment/json"
	"github.com/go-openapi/runtime"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	_ "github.com/sigstore/rekor/pkg/types/dsse/v0.0.1"         // registers the kind of entry
	_ "github.com/sigstore/rekor/pkg/types/hashedrekord/v0.0.1" // likewise
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/transparency-dev/merkle/rfc6962"
)

// signingCert certifies a key for the bearer of a token, who proves that the
// key is theirs by signing the token's subject.
func (s *Services) signingCert(w http.ResponseWriter, r *http.Request) error {
	holder, err := s.issuer.check(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		return fmt.Errorf("identity token: %w", err)
	}
	var req struct {
		PublicKeyRequest struct {
			PublicKey         struct{ Content string }
			ProofOfPossession []byte
		}
	}
	if err := json.UnmarshalRead(r.Body, &req, json.MatchCaseInsensitiveNames(true)); err != nil {
		return err
	}
	key, err := cryptoutils.UnmarshalPEMToPublicKey([]byte(req.PublicKeyRequest.PublicKey.Content))
	if err != nil {
		return err
	}
	verifier, err := signature.LoadDefaultVerifier(key)
	if err != nil {
		return err
	}
	if err := verifier.VerifySignature(bytes.NewReader(req.PublicKeyRequest.ProofOfPossession), strings.NewReader(holder.Subject)); err != nil {
		return fmt.Errorf("proof of possession: %w", err)
	}
	leaf, err := s.instance.issue(key, s.issuer.id, time.Now())
	if err != nil {
		return err
	}

	var answer struct {
		Embedded struct {
			Chain struct {
				Certificates []string `json:"certificates"`
			} `json:"chain"`
		} `json:"signedCertificateEmbeddedSct"`
	}
	ca := s.instance.ca
	answer.Embedded.Chain.Certificates = []string{
		string(certificatePEM(leaf)), string(certificatePEM(ca.intermediate.cert)), string(certificatePEM(ca.root.cert)),
	}
	return reply(w, http.StatusOK, answer)
}

// createLogEntry has Rekor's own code check and canonicalize the entry.
func (s *Services) createLogEntry(w http.ResponseWriter, r *http.Request) error {
	proposed, err := models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer())
	if err != nil {
		return err
	}
	checked, err := types.CreateVersionedEntry(proposed)
	if err != nil {
		return err
	}
	body, err := types.CanonicalizeEntry(r.Context(), checked)
	if err != nil {
		return err
	}
	entry, err := s.instance.log.add(proposed.Kind(), body, time.Now())
	if err != nil {
		return err
	}
	uuid := hex.EncodeToString(rfc6962.DefaultHasher.HashLeaf(body))
	w.Header().Set("ETag", uuid)
	return reply(w, http.StatusCreated, models.LogEntry{uuid: rekorV1Entry(entry)})
}

func rekorV1Entry(entry *protorekor.TransparencyLogEntry) models.LogEntryAnon {
	proof := entry.GetInclusionProof()
	hashes := []string{}
	for _, hash := range proof.GetHashes() {
		hashes = append(hashes, hex.EncodeToString(hash))
	}
	return models.LogEntryAnon{
		Body:           entry.GetCanonicalizedBody(),
		IntegratedTime: new(entry.GetIntegratedTime()),
		LogID:          new(hex.EncodeToString(entry.GetLogId().GetKeyId())),
		LogIndex:       new(entry.GetLogIndex()),
		Verification: &models.LogEntryAnonVerification{
			SignedEntryTimestamp: entry.GetInclusionPromise().GetSignedEntryTimestamp(),
			InclusionProof: &models.InclusionProof{
				Checkpoint: new(proof.GetCheckpoint().GetEnvelope()),
				Hashes:     hashes,
				LogIndex:   new(proof.GetLogIndex()),
				RootHash:   new(hex.EncodeToString(proof.GetRootHash())),
				TreeSize:   new(proof.GetTreeSize()),
			},
		},
	}
}

func (s *Services) timestamp(w http.ResponseWriter, r *http.Request) error {
	query, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	req, err := timestamp.ParseRequest(query)
	if err != nil {
		return err
	}
	answer, err := s.instance.tsa.answer(req, time.Now())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/timestamp-reply")
	_, err = w.Write(answer)
	return err
}
