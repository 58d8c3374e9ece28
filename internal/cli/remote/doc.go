// Package remote has the flags with which a command reaches a registry, and the session
// that `carded login` saves.
package remote
