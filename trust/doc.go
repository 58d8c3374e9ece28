// Package trust decides whether a host may connect to a server.
//
// A [Catalog] holds the servers, each organisation's [Baseline] to them and the
// [Revocation]s, and answers a [Question] with a [Decision]. Revocations also
// travel to hosts as signed lists. The package does no I/O, so the registry and
// the hosts decide with the same code.
package trust
