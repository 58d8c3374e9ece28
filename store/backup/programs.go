package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

func (d Database) dump(ctx context.Context, schema string, to io.Writer) error {
	cmd, err := d.client(ctx, "pg_dump", "--format=custom", "--schema="+pgx.Identifier{schema}.Sanitize())
	if err != nil {
		return err
	}
	cmd.Stdout = to
	return run(cmd)
}

// replace empties the schema and loads a dump, in one transaction. COMMIT is sent
// only once pg_restore has succeeded, so any failure leaves the data as it was.
func (d Database) replace(ctx context.Context, schema string, dump io.Reader) error {
	psql, err := d.client(ctx, "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1")
	if err != nil {
		return err
	}
	script, feed := io.Pipe()
	psql.Stdin = script
	applied := make(chan error, 1)
	go func() {
		applied <- run(psql)
		script.Close() // so that nothing waits to write to it
	}()

	unpack := exec.CommandContext(ctx, filepath.Join(d.Programs, "pg_restore"), "--no-owner", "--no-privileges", "--schema="+schema, "--file=-")
	unpack.Stdin, unpack.Stdout = dump, feed
	_, err = io.WriteString(feed, "SET client_min_messages = warning;\nBEGIN;\n"+emptySchema)
	if err == nil {
		err = run(unpack)
	}
	if err == nil {
		// The query fails if the dump was of another schema, and so restored nothing.
		_, err = fmt.Fprintf(feed, "\nSELECT FROM %s;\nCOMMIT;\n", pgx.Identifier{schema, "instance"}.Sanitize())
	}
	feed.Close()
	if refusal := <-applied; refusal != nil {
		return refusal // the cause of any failure to write
	}
	return err
}

// client prepares a program that connects to the database. The password goes in
// its environment, where other users cannot read it, and the URL loses the
// parameters that only pgx knows.
func (d Database) client(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	config, err := pgxpool.ParseConfig(d.URL)
	if err != nil {
		return nil, fmt.Errorf("read the database URL: %w", err)
	}
	u, err := url.Parse(d.URL)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return nil, errors.New("the database URL must start with postgres://")
	}
	env, query := os.Environ(), u.Query()
	if password := config.ConnConfig.Password; password != "" {
		env = append(env, "PGPASSWORD="+password)
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	settings := config.ConnConfig.RuntimeParams
	for name := range query {
		_, isSetting := settings[name]
		if isSetting || name == "password" || name == "default_query_exec_mode" || strings.HasPrefix(name, "pool_") || strings.HasSuffix(name, "_cache_capacity") {
			query.Del(name)
		}
	}
	options := settings["options"]
	if path, set := settings["search_path"]; set {
		options += " -c search_path=" + strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(path)
	}
	if options != "" {
		query.Set("options", options)
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq does not read "+" as a space

	cmd := exec.CommandContext(ctx, filepath.Join(d.Programs, program), append(args, "--no-password", "--dbname="+u.String())...)
	cmd.Env = env
	return cmd, nil
}

// run returns a failure in the program's own words.
func run(cmd *exec.Cmd) error {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, bytes.TrimSpace(complaints.Bytes()))
	}
	return nil
}
