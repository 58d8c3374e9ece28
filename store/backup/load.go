package backup

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// load empties the schema and loads a dump into it, inside the caller's transaction.
func (d Database) load(ctx context.Context, tx pgx.Tx, schema string, dump io.Reader) error {
	if _, err := tx.Exec(ctx, emptySchema); err != nil {
		return err
	}
	script, feed := io.Pipe()
	unpack := exec.CommandContext(ctx, filepath.Join(d.Programs, "pg_restore"), "--no-owner", "--no-privileges", "--schema="+schema, "--file=-")
	unpack.Stdin, unpack.Stdout = dump, feed
	unpacked := make(chan struct{})
	go func() {
		defer close(unpacked)
		feed.CloseWithError(run(unpack))
	}()
	err := runScript(ctx, tx.Conn().PgConn(), bufio.NewReader(script))
	script.Close() // so that nothing waits to write to it
	<-unpacked
	if err != nil {
		return err
	}
	// The script has changed the session's settings. The query fails if the dump was of
	// another schema, and so restored nothing.
	_, err = tx.Exec(ctx, "RESET ALL; SELECT FROM "+pgx.Identifier{schema, "instance"}.Sanitize())
	return err
}

// runScript runs what pg_restore writes for psql: statements, the rows that follow each
// COPY, and a pair of commands that only guard psql itself.
func runScript(ctx context.Context, conn *pgconn.PgConn, script *bufio.Reader) error {
	var statements bytes.Buffer
	flush := func() error {
		defer statements.Reset()
		return conn.Exec(ctx, statements.String()).Close()
	}
	for {
		line, err := script.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF):
			statements.Write(line)
			return flush()
		case err != nil:
			return err
		case bytes.HasPrefix(line, []byte(`\restrict `)), bytes.HasPrefix(line, []byte(`\unrestrict `)):
		case bytes.HasPrefix(line, []byte("COPY ")) && bytes.HasSuffix(bytes.TrimSpace(line), []byte(" FROM stdin;")):
			if err := flush(); err != nil {
				return err
			}
			if _, err := conn.CopyFrom(ctx, &copiedRows{script: script}, string(line)); err != nil {
				return fmt.Errorf("load the rows: %w", err)
			}
		default:
			statements.Write(line)
		}
	}
}

// copiedRows reads a script up to the line that ends a COPY.
type copiedRows struct {
	script *bufio.Reader
	unread []byte
	ended  bool
}

func (r *copiedRows) Read(p []byte) (n int, err error) {
	for n < len(p) && !r.ended {
		if len(r.unread) == 0 {
			if r.unread, err = r.script.ReadBytes('\n'); errors.Is(err, io.EOF) {
				return n, io.ErrUnexpectedEOF
			} else if err != nil {
				return n, err
			}
			r.ended = string(bytes.TrimRight(r.unread, "\r\n")) == `\.`
			continue
		}
		copied := copy(p[n:], r.unread)
		n, r.unread = n+copied, r.unread[copied:]
	}
	if r.ended {
		return n, io.EOF
	}
	return n, nil
}
