// Package faults holds tests that break things around real carded processes:
// they kill them, restart and cut off their database, fill its disk, and point
// them at origins and clients that misbehave. docs/operators/replicas.md lists
// the guarantees that they hold us to.
//
// The tests wait on conditions and assert no speed. They reach loopback only,
// and need Linux or macOS. The full disk needs Linux and the right to mount.
package faults
