package card

import (
	"cmp"
	"strings"
)

// readOffers reads what a server offers a model: instructions, tools, prompts,
// resource templates and capabilities.
func (d *draft) readOffers(section value) {
	for _, instructions := range section.all("instructions") {
		if !instructions.isString() || instructions.text != "" {
			d.add(KindInstructions, "", instructions)
		}
	}
	for _, holder := range append(section.all("capabilities"), section) {
		for _, tools := range holder.all("tools") {
			if items, listed := namedItems(tools); listed {
				d.addNamed(KindTool, items)
				d.addName(KindToolList, "")
			}
		}
		for _, prompts := range holder.all("prompts") {
			items, _ := namedItems(prompts)
			d.addNamed(KindPrompt, items)
		}
		for _, resources := range holder.all("resources", "resourcetemplates") {
			for _, resource := range resources.children {
				// Plain resources are data, which changes all the time.
				if template := cmp.Or(resource.str(), resource.get("uritemplate", "uri").str()); strings.Contains(template, "{") || resource.get("uritemplate").exists() {
					d.add(KindTemplate, template, asObject("uriTemplate", resource))
				}
			}
		}
	}
	for _, capabilities := range section.all("capabilities") {
		d.readCapabilities("", capabilities)
	}
	if requires := section.get("requires"); requires.isObject() {
		d.readCapabilities("requires.", objectValue(requires.all("sampling", "roots", "elicitation")...))
	}
}

// namedItems reads a list of tools or prompts. A count, a flag or the
// placeholder ["dynamic"] is no list.
func namedItems(v value) (items []value, listed bool) {
	if v.isArray() {
		for _, item := range v.children {
			if item.isObject() || item.isString() && item.text != "dynamic" && item.text != "*" {
				items = append(items, asObject("name", item))
			}
		}
		return items, len(items) > 0 || len(v.children) == 0
	}
	// An object holds groups, as in {"read": [...]}, or maps names to definitions.
	for _, member := range v.members() {
		switch {
		case member.isArray() && !member.is("categories", "tags"):
			group, _ := namedItems(member)
			items = append(items, group...)
		case member.isObject() && member.get("tools").exists():
			group, _ := namedItems(member.get("tools"))
			items = append(items, group...)
		case member.isObject() && member.get("name").exists():
			items = append(items, member)
		case member.isObject():
			items = append(items, member.with(stringValue("name", member.key)))
		case strings.Contains(member.str(), " ") && !member.is("description", "note", "notes", "summary", "discovery"):
			items = append(items, objectValue(stringValue("name", member.key), stringValue("description", member.text)))
		}
	}
	return items, len(items) > 0
}

// asObject turns a bare name into the object that it abbreviates.
func asObject(key string, v value) value {
	if v.isString() {
		return objectValue(stringValue(key, v.text))
	}
	return v
}

func (d *draft) addNamed(kind Kind, items []value) {
	for _, item := range items {
		d.add(kind, nameOf(item), item)
	}
}

// nameOf prefers the exact key of the protocol, as a host would.
func nameOf(item value) string {
	return cmp.Or(item.exact("name").text, item.get("name", "id", "tool").text)
}

// readCapabilities makes one fact of each capability and of each flag in it, so
// that true, {} and a place in a list all say the same.
func (d *draft) readCapabilities(prefix string, capabilities value) {
	for _, capability := range capabilities.children {
		name := cmp.Or(capability.key, capability.str(), capability.get("name").str())
		if name == "" || capabilities.isObject() && !capability.isTrue() && !capability.isObject() {
			continue
		}
		d.addName(KindCapability, prefix+name)
		if capabilities.isArray() {
			continue
		}
		for _, flag := range capability.members() {
			switch key := prefix + name + "." + flag.key; {
			case flag.isTrue(), flag.isObject() && len(flag.children) == 0:
				d.addName(KindCapability, key)
			case flag.isObject() && !capability.is("tools", "prompts"):
				d.add(KindCapability, key, flag)
			}
		}
	}
}
