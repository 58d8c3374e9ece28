package sigstoretest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"sync"
	"time"

	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/transparency-dev/merkle/rfc6962"
)

const (
	logHost = "rekor.sigstore.invalid"
	// entryVersion is the schema version of both kinds of entry.
	entryVersion = "0.0.1"
)

// A transparencyLog stands in for Rekor v1. It proves an entry only at the moment
// of adding it, so it keeps just the right edge of its Merkle tree.
type transparencyLog struct {
	key *Key

	mu    sync.Mutex
	size  int64
	peaks [][]byte // the roots of the complete subtrees, smallest first
}

// add logs a canonical entry body, and returns it with a promise and a proof of
// its inclusion.
func (l *transparencyLog) add(kind string, body []byte, at time.Time) (*protorekor.TransparencyLogEntry, error) {
	proof := l.grow(body)
	checkpoint, err := l.checkpoint(proof.TreeSize, proof.RootHash)
	if err != nil {
		return nil, err
	}
	proof.Checkpoint = &protorekor.Checkpoint{Envelope: checkpoint}

	promise, err := l.key.sign(fmt.Appendf(nil, `{"body":"%s","integratedTime":%d,"logID":"%x","logIndex":%d}`,
		base64.StdEncoding.EncodeToString(body), at.Unix(), l.key.id, proof.LogIndex))
	if err != nil {
		return nil, err
	}
	return &protorekor.TransparencyLogEntry{
		LogIndex:          proof.LogIndex,
		LogId:             &protocommon.LogId{KeyId: l.key.id[:]},
		KindVersion:       &protorekor.KindVersion{Kind: kind, Version: entryVersion},
		IntegratedTime:    at.Unix(),
		InclusionPromise:  &protorekor.InclusionPromise{SignedEntryTimestamp: promise},
		InclusionProof:    proof,
		CanonicalizedBody: body,
	}, nil
}

// grow appends a leaf. The audit path of the newest leaf is exactly the peaks of
// the tree before it.
func (l *transparencyLog) grow(body []byte) *protorekor.InclusionProof {
	l.mu.Lock()
	defer l.mu.Unlock()
	hasher := rfc6962.DefaultHasher
	index, path := l.size, l.peaks

	// Subtrees of equal size merge like the carries of a binary increment.
	peak, rest := hasher.HashLeaf(body), path
	for n := index; n&1 == 1; n >>= 1 {
		peak, rest = hasher.HashChildren(rest[0], peak), rest[1:]
	}
	l.size, l.peaks = index+1, slices.Concat([][]byte{peak}, rest)

	rootHash := peak
	for _, left := range rest {
		rootHash = hasher.HashChildren(left, rootHash)
	}
	return &protorekor.InclusionProof{LogIndex: index, TreeSize: l.size, RootHash: rootHash, Hashes: path}
}

// checkpoint returns the signed note that commits the log to a tree.
func (l *transparencyLog) checkpoint(size int64, rootHash []byte) (string, error) {
	const treeID, keyHintSize = 1, 4
	note := fmt.Sprintf("%s - %d\n%d\n%s\n", logHost, treeID, size, base64.StdEncoding.EncodeToString(rootHash))
	signature, err := l.key.sign([]byte(note))
	if err != nil {
		return "", err
	}
	hinted := slices.Concat(l.key.id[:keyHintSize], signature)
	return fmt.Sprintf("%s\n— %s %s\n", note, logHost, base64.StdEncoding.EncodeToString(hinted)), nil
}
