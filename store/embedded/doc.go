// Package embedded runs a private PostgreSQL server from the programs that are
// installed on the machine, so that a single registry needs no database set-up.
//
// It keeps these entries in the data directory and leaves all others alone:
//
//	carded.lock     held by the one process that may use the directory
//	postgres.lock   held for as long as any PostgreSQL process of ours lives
//	postgres/       the cluster and its socket, mode 0700
//	postgres.init/  a cluster in the making, which holds no data
//
// The server runs on Linux and macOS, and for root on Linux only. Elsewhere the
// package compiles, and [Start] fails with [errors.ErrUnsupported].
package embedded

// BinEnv names the one folder in which to look for PostgreSQL's programs.
const BinEnv = "CARDED_POSTGRES_BIN"
