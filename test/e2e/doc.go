// Package e2e tests the built carded binary as its users run it.
//
// The files named harness_*_test.go hold what the tests share: newCLI runs
// commands, serve starts a registry, and newPublisher serves a card that a test
// can change and sign. Nothing that they start can reach beyond loopback.
//
// Two variables turn on further tests: CARDED_TESTDATA names a folder of real
// sites and Sigstore cases, and CARDED_NODE_MODULES a node_modules folder with
// the packages that .ci/install pins.
package e2e
