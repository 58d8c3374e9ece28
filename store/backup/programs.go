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
