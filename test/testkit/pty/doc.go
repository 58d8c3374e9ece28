// Package pty gives tests a pseudo-terminal, on Linux.
package pty
