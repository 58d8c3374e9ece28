// Package terminal is where commands print, ask and end. Nothing that a stranger wrote
// gets through it as a control character.
package terminal
