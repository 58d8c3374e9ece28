package v1

// Export is what an organisation allows, as a file in one host's own format.
type Export struct {
	Content     string     `json:"content"`
	Destination string     `json:"destination" doc:"Where the file belongs."`
	Listed      int        `json:"listed" doc:"How many endpoints, commands and packages it allows."`
	LeftOut     []Omission `json:"left_out"`
}

// Omission is something allowed or revoked that a format cannot say safely.
type Omission struct {
	Server  string `json:"server,omitempty" doc:"Empty for a revoked address."`
	Locator string `json:"way"`
	Reason  string `json:"reason"`
}
