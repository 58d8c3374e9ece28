// Package released tests that what users stored with the first release still opens
// whole, and means what it meant: a backup, the signed lists and hosts' caches.
//
// The release made the data and gave the answers in testdata; its README says how.
// The tests use the built program, HTTP, SQL and the public host package, as a user
// who upgrades does.
package released
