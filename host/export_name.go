package host

// ExportName returns what hosts' lists call a server that a decision named, or "" if it is not approved.
func (m *Mirror) ExportName(serverID string) string {
	current := m.current.Load()
	if server := current.catalog.Server(serverID); server != nil {
		return current.catalog.ExportName(current.Org, server)
	}
	return ""
}
