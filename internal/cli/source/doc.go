// Package source has the flags with which a command reads a site, file or program itself,
// without a registry.
package source
