// Package sandbox finds out what a package that nobody has reviewed offers, by running it
// where it can do no harm.
//
// A probe has two steps. The machine's own package manager installs the release into a
// scratch folder: that step has the network and the user's settings, and runs none of the
// package's code. Then the server runs in a jail, which has neither.
//
// plan.go and dummies.go decide what to start, npm.go, pypi.go and image.go fetch it, and
// bubblewrap_linux.go, container.go and open.go are the jails.
package sandbox
