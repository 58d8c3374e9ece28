package mcpwire

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Page is one result of a list method.
type Page struct {
	Items      []jsontext.Value
	NextCursor string
}

// ReadPage reads a list result whose items are under field. It refuses duplicate
// keys, with which a server could show us one list and a host another.
func ReadPage(result jsontext.Value, field string) (page Page, err error) {
	var members map[string]jsontext.Value
	if err = json.Unmarshal(result, &members); err == nil && members[field] == nil {
		err = fmt.Errorf("it has no %q", field)
	}
	if err == nil {
		err = json.Unmarshal(members[field], &page.Items)
	}
	if err == nil && members["nextCursor"] != nil {
		err = json.Unmarshal(members["nextCursor"], &page.NextCursor)
	}
	if err != nil {
		return Page{}, fmt.Errorf("a page cannot be read: %w", err)
	}
	return page, nil
}
