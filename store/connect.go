package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// defaultConnections leaves room for several replicas under PostgreSQL's default
	// limit of 100. A URL can set pool_max_conns instead.
	defaultConnections = 16
	// feedConnections has one for each of the view's and the journal's feeds, and spares
	// because a dead connection is slow to close.
	feedConnections   = 6
	urgentConnections = 2

	// answerTimeout bounds the wait for a connection and its first answer. A
	// network that drops packets reports nothing for many minutes.
	answerTimeout = 10 * time.Second
	// pingTimeout lets a request get past several dead connections in that time.
	pingTimeout = 2 * time.Second

	// PostgreSQL ends a transaction whose replica has been silent for so long.
	// Otherwise one that vanished in mid-write would block every revocation for hours.
	writerSilence = 20 * time.Second
	readerSilence = 5 * time.Minute
)

// sessionSettings leave alone a stricter synchronous_commit, and a timeout that the
// operator chose. The queries are short, and compiling one takes longer than running it.
const sessionSettings = `
	SET jit = off;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
	SELECT set_config('idle_in_transaction_session_timeout', '%d', false) WHERE current_setting('idle_in_transaction_session_timeout') = '0'`

const replicaPrefix = "carded replica "

// pools keep urgent writes and the feeds apart from all other work, so that no crowd of
// crawls or waiting writes can hold up a revocation.
type pools struct{ pool, urgent, feed *pgxpool.Pool }

func newPools(ctx context.Context, url string) (p pools, err error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return p, fmt.Errorf("read the database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = answerTimeout
	}
	if config.PingTimeout == 0 {
		config.PingTimeout = pingTimeout
	}
	// Replicas know each other by these names. One that the URL gives stays at the end.
	settings := config.ConnConfig.RuntimeParams
	settings["application_name"] = strings.TrimSpace(replicaPrefix + rand.Text()[:12] + " " + settings["application_name"])
	small := func(connections int32) *pgxpool.Config {
		c := config.Copy()
		c.MaxConns, c.MinConns, c.MinIdleConns = connections, 0, 0
		return c
	}
	var errs [3]error
	p.feed, errs[0] = newPool(ctx, small(feedConnections), readerSilence)
	p.urgent, errs[1] = newPool(ctx, small(urgentConnections), writerSilence)
	p.pool, errs[2] = newPool(ctx, config, writerSilence)
	if err = errors.Join(errs[:]...); err != nil {
		p.close()
	}
	return p, err
}

func (p pools) close() {
	for _, pool := range []*pgxpool.Pool{p.pool, p.urgent, p.feed} {
		if pool != nil {
			pool.Close()
		}
	}
}

func newPool(ctx context.Context, config *pgxpool.Config, silence time.Duration) (*pgxpool.Pool, error) {
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, fmt.Sprintf(sessionSettings, silence.Milliseconds()))
		return err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

// prompt is a pool whose transactions begin within answerTimeout or not at all.
type prompt struct{ *pgxpool.Pool }

func (p prompt) BeginTx(ctx context.Context, options pgx.TxOptions) (pgx.Tx, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return p.Pool.BeginTx(ctx, options)
}
