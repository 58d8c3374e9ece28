package sigstoretest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protodsse "github.com/sigstore/protobuf-specs/gen/pb-go/dsse"
	"google.golang.org/protobuf/encoding/protojson"
)

// The JSON below is written out because a log signs its entries in canonical
// form: sorted keys and no spaces. Only digits and base64 are filled in.
const (
	hashedRekordBody = `{"apiVersion":"` + entryVersion + `","kind":"hashedrekord","spec":{` +
		`"data":{"hash":{"algorithm":"sha256","value":"%x"}},` +
		`"signature":{"content":"%s","publicKey":{"content":"%s"}}}}`
	dsseBody = `{"apiVersion":"` + entryVersion + `","kind":"dsse","spec":{` +
		`"envelopeHash":{"algorithm":"sha256","value":"%x"},` +
		`"payloadHash":{"algorithm":"sha256","value":"%x"},` +
		`"signatures":[{"signature":"%s","verifier":"%s"}]}}`
	inTotoStatement = `{"_type":"https://in-toto.io/Statement/v1","subject":[%s],` +
		`"predicateType":"https://sigstore.dev/cosign/sign/v1","predicate":{}}`
	inTotoSubject     = `{"name":"document-%d","digest":{"sha256":"%x"}}`
	inTotoPayloadType = "application/vnd.in-toto+json"
)

// signed is a bundle that has its content but no verification material yet.
type signed struct {
	bundle    *protobundle.Bundle
	signature []byte
	entryKind string
	entryBody []byte
}

// A format is one way to sign a document.
type format func(document []byte, signer *credential) (*signed, error)

func messageSignature(document []byte, signer *credential) (*signed, error) {
	signature, err := signer.key.sign(document)
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(document)
	message := &protocommon.MessageSignature{
		MessageDigest: &protocommon.HashOutput{Algorithm: protocommon.HashAlgorithm_SHA2_256, Digest: digest[:]},
		Signature:     signature,
	}
	return &signed{
		bundle:    &protobundle.Bundle{Content: &protobundle.Bundle_MessageSignature{MessageSignature: message}},
		signature: signature,
		entryKind: "hashedrekord",
		entryBody: fmt.Appendf(nil, hashedRekordBody, digest,
			base64.StdEncoding.EncodeToString(signature), base64.StdEncoding.EncodeToString(signer.publicPEM())),
	}, nil
}

func attestation(document []byte, signer *credential) (*signed, error) {
	return attestAll([][]byte{document}, signer)
}

func attestAll(documents [][]byte, signer *credential) (*signed, error) {
	var subjects []string
	for i, document := range documents {
		subjects = append(subjects, fmt.Sprintf(inTotoSubject, i, sha256.Sum256(document)))
	}
	return envelop(fmt.Appendf(nil, inTotoStatement, strings.Join(subjects, ",")), signer)
}

// envelop signs an in-toto statement.
func envelop(statement []byte, signer *credential) (*signed, error) {
	signature, err := signer.key.sign(fmt.Appendf(nil, "DSSEv1 %d %s %d %s",
		len(inTotoPayloadType), inTotoPayloadType, len(statement), statement))
	if err != nil {
		return nil, err
	}
	envelope := &protodsse.Envelope{
		PayloadType: inTotoPayloadType,
		Payload:     statement,
		Signatures:  []*protodsse.Signature{{Sig: signature}},
	}
	envelopeJSON, err := protojson.Marshal(envelope)
	if err != nil {
		return nil, err
	}
	return &signed{
		bundle:    &protobundle.Bundle{Content: &protobundle.Bundle_DsseEnvelope{DsseEnvelope: envelope}},
		signature: signature,
		entryKind: "dsse",
		entryBody: fmt.Appendf(nil, dsseBody, sha256.Sum256(envelopeJSON), sha256.Sum256(statement),
			base64.StdEncoding.EncodeToString(signature), base64.StdEncoding.EncodeToString(signer.publicPEM())),
	}, nil
}
