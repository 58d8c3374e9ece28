package trust

// Reach returns a test of whether a revocation would deny any locator of a
// server, as the server is listed now.
func Reach(r Revocation) func(*Server) bool {
	var idx revocations
	idx.put(&r)
	return func(s *Server) bool {
		for _, locator := range s.Locators() {
			if idx.ofServer(r.Org, match{server: s, endpoint: locator.Endpoint, launch: locator.Package + locator.Command}) != nil {
				return true
			}
			// Reading a question is the slow part, and only these kinds need it.
			if r.Endpoint != "" && locator.Endpoint != "" || (r.Package != "" || len(r.Launches) > 0) && locator.Endpoint == "" {
				if q, _ := locator.Question(); idx.ofLocator(r.Org, locator, q) != nil {
					return true
				}
			}
		}
		return false
	}
}
