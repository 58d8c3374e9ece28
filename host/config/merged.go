package config

import (
	"os"
	"path/filepath"
	"slices"
)

// tuningKeys change neither what a host starts nor where it connects.
var tuningKeys = []string{
	"enabled_tools", "disabled_tools", "tools", "default_tools_approval_mode", "required",
	"startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec",
}

// onlyTunes reports whether an entry is no server, but adjusts or switches off the one that another file defines.
func (e Entry) onlyTunes() bool {
	members := e.Node.Members()
	return e.Host.MergesEntries && len(members) > 0 && !slices.ContainsFunc(members, func(member *Node) bool {
		return !slices.Contains(tuningKeys, member.Key) && (member.Key != e.Host.Off.Key || !e.Disabled())
	})
}

// ProjectFiles returns the files, of the same host, in the folders that a document names as projects.
func (d *Document) ProjectFiles() (files []File) {
	for _, project := range d.Top.Get("projects").Members() {
		for _, pattern := range d.File.Host.ProjectFiles {
			for _, name := range expand(project.Key, pattern) {
				if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && filepath.IsAbs(name) {
					files = append(files, File{name, d.File.Host, Project})
				}
			}
		}
	}
	return files
}
