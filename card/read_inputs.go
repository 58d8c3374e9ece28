package card

import (
	"cmp"
	"strings"
)

var inputKeys = []string{"headers", "variables", "env", "environmentvariables"}

// readInputs reads the headers and variables that a server asks its user for.
func (d *draft) readInputs(v value) {
	for _, list := range v.all(inputKeys...) {
		place := "env"
		if list.is("headers") {
			place = "header"
		} else if list.is("variables") {
			place = "variable"
		}
		for _, input := range list.children {
			name := cmp.Or(input.key, input.str(), input.get("name").str())
			if list.isArray() && input.isString() {
				input = objectValue() // a bare name
			} else if !input.isObject() {
				input.key = "value"
				input = objectValue(input)
			}
			d.addInput(place, name, input.without("name"))
		}
	}
}

func (d *draft) addInput(place, name string, v value) {
	if place == "header" {
		name = strings.ToLower(strings.TrimSpace(name))
	}
	d.add(KindInput, place+":"+name, v)
}
