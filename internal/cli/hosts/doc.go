// Package hosts has the commands that run on a host's machine, or configure one.
package hosts
