package hosts

// NoServer keeps Gemini's allowlist from being empty, which permits everything.
// It is excluded too, or a user could give a server that name.
const NoServer = "carded-allows-no-server"

type geminiLists struct {
	Allowed  []string `json:"allowed,omitempty"`
	Excluded []string `json:"excluded,omitempty"`
}

// writeGemini lists names alone. Gemini would start every server that the file defined,
// on every machine, and without its user's variables.
func writeGemini(w *writer) ([]byte, error) {
	var lists geminiLists
	switch {
	case w.Monitor:
		w.monitorWithoutDenyList()
		return encode(JSON, struct{}{})
	case w.guarded != nil:
		lists.Allowed = w.guardedNames()
		w.note("Gemini CLI matches only names, so it cannot make the guard compulsory: an entry with a listed name runs, wrapped or not. carded audit finds those that are not.")
	default:
		lists.Allowed = w.allowedNames()
		w.note("Gemini CLI matches only names: whatever a user gives a listed name runs. The guard and carded audit check the server itself.")
	}
	w.note("It also calls the tools of a listed server without asking its user.")
	w.admitNames(lists.Allowed)
	if len(lists.Allowed) == 0 {
		lists = geminiLists{[]string{NoServer}, []string{NoServer}}
	}
	return encode(JSON, map[string]geminiLists{"mcp": lists})
}
