// Package operator has the commands that run a registry and look after its data. No other
// command imports the server.
package operator
