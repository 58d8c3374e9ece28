package mcpwire

import (
	"encoding/json"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
)

// Page is one result of a list method.
type Page struct {
	Items      []json.RawMessage
	NextCursor string
}

// ReadPage reads a list result whose items are under field. It refuses duplicate
// keys, with which a server could show us one list and a host another.
func ReadPage(result json.RawMessage, field string) (page Page, err error) {
	var members map[string]json.RawMessage
	if err = jsonv2.Unmarshal(result, &members); err == nil && members[field] == nil {
		err = fmt.Errorf("it has no %q", field)
	}
	if err == nil {
		err = jsonv2.Unmarshal(members[field], &page.Items)
	}
	if err == nil && members["nextCursor"] != nil {
		err = jsonv2.Unmarshal(members["nextCursor"], &page.NextCursor)
	}
	if err != nil {
		return Page{}, fmt.Errorf("a page cannot be read: %w", err)
	}
	return page, nil
}
