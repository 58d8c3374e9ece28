package trust

// Reach returns a test of whether a revocation would deny any way of reaching a
// server, as the server is listed now.
func Reach(r Revocation) func(*Server) bool {
	var idx revocations
	idx.put(&r)
	return func(s *Server) bool {
		for _, way := range s.Ways() {
			if idx.ofServer(r.Org, match{server: s, endpoint: way.Endpoint}) != nil {
				return true
			}
			// Reading a question is the slow part, and only these two kinds need it.
			if r.Endpoint != "" && way.Endpoint != "" || r.Package != "" && way.Endpoint == "" {
				if q, _ := way.Question(); idx.ofWay(r.Org, way, q) != nil {
					return true
				}
			}
		}
		return false
	}
}
