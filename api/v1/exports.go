package v1

// Export is what an organisation allows, as a file in one host's own format.
type Export struct {
	Content     string     `json:"content"`
	Destination string     `json:"destination" doc:"Where the file belongs."`
	Listed      int        `json:"listed" doc:"How many endpoints, commands and packages it allows, or else how many names."`
	Summary     string     `json:"summary" doc:"What it enforces."`
	Notes       []string   `json:"notes,omitempty" doc:"What the host cannot enforce."`
	LeftOut     []Omission `json:"left_out"`
}

// Omission is something allowed or revoked that a format cannot say safely.
type Omission struct {
	Server  string `json:"server,omitempty" doc:"Empty for a revoked address."`
	Locator string `json:"way"`
	Reason  string `json:"reason"`
}

// ExportNameRequest chooses what hosts' lists call a server.
type ExportNameRequest struct {
	Name string `json:"name" doc:"3 to 48 lower-case letters, digits and hyphens, which no other server of the organisation has. Empty for the default."`
}

// ExportName is what hosts' lists call a server.
type ExportName struct {
	ServerID string `json:"server_id"`
	Name     string `json:"name,omitempty" doc:"Absent while the server is not approved."`
	Chosen   bool   `json:"chosen" doc:"An admin chose it."`
}
