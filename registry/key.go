package registry

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/carded-mcp/carded/internal/textfile"
	"github.com/carded-mcp/carded/store"
	"github.com/carded-mcp/carded/trust"
)

// loadSigningKey reads the key that signs lists, or creates it for a new
// database. Hosts pin that key, so it refuses to go on with any other.
func loadSigningKey(ctx context.Context, db *store.Store, path string) (key trust.Key, err error) {
	err = db.Write(ctx, func(tx *store.Tx) error {
		if err := tx.LockInstance(ctx); err != nil {
			return err
		}
		known, err := tx.SigningKeys(ctx)
		if err != nil {
			return err
		}
		private, err := readKey(path)
		if errors.Is(err, fs.ErrNotExist) && len(known) == 0 {
			private, err = createKey(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("this database has a signing key, and %s does not hold it: pass the registry's key with --signing-key", path)
		} else if err != nil {
			return fmt.Errorf("signing key %s: %w", path, err)
		}
		if key, err = trust.NewKey(private); err != nil {
			return err
		}
		public := ed25519.PublicKey(private[ed25519.SeedSize:])
		if len(known) == 0 {
			tx.AddSigningKey(key.Public().KeyID, public)
		} else if !slices.ContainsFunc(known, func(k ed25519.PublicKey) bool { return k.Equal(public) }) {
			return fmt.Errorf("%s is not this database's signing key: all replicas must share one, which --signing-key names", path)
		}
		return nil
	})
	return key, err
}

func readKey(path string) (ed25519.PrivateKey, error) {
	text, err := textfile.Read(path, maxKeyBytes)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if private, ok := parsed.(ed25519.PrivateKey); ok {
			return private, nil
		}
	}
	return nil, errors.New("want an Ed25519 private key in PEM, as `openssl genpkey -algorithm ed25519` writes it")
}

const maxKeyBytes = 64 << 10

// createKey writes a new key whole or not at all, readable by its owner alone.
func createKey(path string) (ed25519.PrivateKey, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return private, textfile.Write(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)
}
