package operator

import (
	"cmp"
	"path/filepath"

	"github.com/carded-mcp/carded/internal/cli/terminal"
	"github.com/carded-mcp/carded/registry/lists"
)

// stateFlags say where a registry keeps its own files.
type stateFlags struct {
	DataDir    string `default:"${data_dir}" type:"path" placeholder:"DIR" help:"Where the private PostgreSQL and the signing key live (default: ${default})."`
	SigningKey string `type:"path" placeholder:"FILE" help:"The Ed25519 keys that sign lists, made on the first start (default: signing-key.pem in the data directory)."`
}

func (f stateFlags) keyFile() string {
	return cmp.Or(f.SigningKey, filepath.Join(f.DataDir, "signing-key.pem"))
}

// databaseFlags say where all of a registry's state is.
type databaseFlags struct {
	stateFlags
	DatabaseURL string `name:"database-url" placeholder:"URL" help:"Use this PostgreSQL instead of a private one."`
}

// journalFlags say where a registry keeps what a restore carries over when the database is gone.
type journalFlags struct {
	JournalDir string `type:"path" placeholder:"DIR" help:"Where the journal of revocations, and of all else that takes trust away, is kept (default: beside the signing key)."`
}

func (f journalFlags) journalDir(keyFile string) string {
	return cmp.Or(f.JournalDir, filepath.Dir(keyFile))
}

// RotateKey is `carded rotate-key`.
type RotateKey struct {
	stateFlags
}

// Run carries out the command.
func (c *RotateKey) Run(out *terminal.Printer) error {
	id, err := lists.AddKey(c.keyFile())
	if err != nil {
		return err
	}
	out.Linef("Added the key %s to %s.", id, c.keyFile())
	out.Linef("Give every replica this file and restart it. The new key takes over after --key-overlap.")
	return nil
}
