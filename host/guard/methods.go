package guard

import (
	"github.com/carded-mcp/carded/internal/mcpwire"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	methodComplete      = "completion/complete"
	methodRead          = "resources/read"
	methodReadDirectory = "resources/directory/read"
	methodSubscribe     = "resources/subscribe"
	methodUnsubscribe   = "resources/unsubscribe"
	methodSetLevel      = "logging/setLevel"
)

// treatment is what the guard does about one method. Either part may be nil.
type treatment struct {
	// admit returns an error if a request may not go to the server.
	admit func(*inquiry) error
	// filter returns what the host gets in place of a result, or nil for the result as it
	// is. It never waits for the server.
	filter func(q *inquiry, result []byte) (object, error)
	// givesFacts means that the result describes the server, and may be reported.
	givesFacts bool
}

// treatments has all the methods that do not simply pass.
var treatments map[string]treatment

// The table cannot be a variable's initial value, since its functions lead back to it.
func init() {
	treatments = map[string]treatment{
		mcpwire.MethodInitialize: {filter: filterGreeting, givesFacts: true},
		mcpwire.MethodDiscover:   {filter: filterGreeting, givesFacts: true},
		methodListen:             {admit: admitListen},
		methodComplete:           {admit: admitCompletion},

		tools.Use:      {admit: admitUse(tools), filter: filterEmbeddedApps},
		"tasks/get":    {filter: filterEmbeddedApps},
		"tasks/result": {filter: filterEmbeddedApps},
		prompts.Use:    {admit: admitUse(prompts)},
		skills.Use:     {filter: filterSkill, givesFacts: true},

		resources.Method:    {admit: admitResourceList, filter: filterResourceList},
		methodReadDirectory: {admit: admitDirectory, filter: filterResourceList},
		methodRead:          {admit: admitResource, filter: filterContents},
		methodSubscribe:     {admit: admitWatch, filter: noteWatched},
		methodUnsubscribe:   {admit: forgetWatched},
	}
	for _, list := range factLists {
		treatments[list.Method] = treatment{filter: filterPage, givesFacts: true}
	}
}

// misspelt reports whether a lenient server could take a method for one that we
// check, although we would not.
func misspelt(method string) bool {
	if _, known := treatments[method]; known {
		return false
	}
	for checked := range treatments {
		if rawjson.Resembles(method, checked) {
			return true
		}
	}
	return false
}
