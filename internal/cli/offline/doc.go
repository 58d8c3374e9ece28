// Package offline has the commands that need no registry.
package offline
