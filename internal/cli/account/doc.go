// Package account has the commands that sign a person in to a registry, and out.
package account
