// Package publisher has the commands that write, check, sign and submit a server card.
package publisher
