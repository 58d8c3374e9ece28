// Package migrations holds the database schema, as golang-migrate steps.
//
// A released step is never edited. There are no down steps: going back would
// lose history, so it means restoring a backup.
//
// Each step ends by clearing the dirty mark in its own transaction, which lets a
// start-up that was killed in mid-migration be repeated.
package migrations

import "embed"

// Steps are the SQL files.
//
//go:embed *.sql
var Steps embed.FS
