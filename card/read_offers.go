package card

import (
	"cmp"
	"slices"
	"strings"
)

// offerKeys are the members that readOffers reads and an endpoint's value therefore
// leaves out. Fingerprints depend on this list, so a new kind does not join it.
var offerKeys = []string{"instructions", "capabilities", "tools", "prompts", "resources", "resourcetemplates"}

// readOffers reads what a server offers a model: instructions, tools, prompts,
// resource templates and capabilities.
func (d *draft) readOffers(section value) {
	for _, instructions := range section.all("instructions") {
		if !instructions.isString() || instructions.text != "" {
			d.add(KindInstructions, "", instructions)
		}
	}
	for _, holder := range append(section.all("capabilities"), section) {
		for _, spec := range CardLists {
			if spec.ByName() {
				d.readNamed(spec, holder)
			} else {
				d.readTemplates(spec, holder)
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

func (d *draft) readNamed(spec ListSpec, holder value) {
	for _, list := range holder.all(normalise(spec.Field)) {
		items, whole := namedItems(list)
		for _, item := range items {
			d.add(spec.Kind, spec.keyOf(item), item)
		}
		if whole && spec.Kind == KindTool {
			d.addName(KindToolList, "")
		}
	}
}

// readTemplates passes over plain resources, which are data that changes all the time.
func (d *draft) readTemplates(spec ListSpec, holder value) {
	key := normalise(spec.Key)
	for _, resources := range holder.all(spec.spellings()...) {
		for _, resource := range resources.children {
			if template := cmp.Or(resource.str(), resource.get(key, "uri").str()); strings.Contains(template, "{") || resource.get(key).exists() {
				d.add(spec.Kind, template, asObject(spec.Key, resource))
			}
		}
	}
}

// namedItems reads a list of tools or prompts, and reports whether that is all
// of them. A count or a flag is no list, and a placeholder leaves one open.
func namedItems(v value) (items []value, whole bool) {
	whole = true
	addGroup := func(group value) {
		more, all := namedItems(group)
		items, whole = append(items, more...), whole && all
	}
	// A list or a map may hold groups, as in {"read": [...]}, and a map may lead
	// from names to definitions.
	for _, child := range v.children {
		switch group := child.get("tools"); {
		case group.isArray() && (v.isObject() || nameOf(child) == ""), group.isObject() && v.isObject():
			addGroup(group)
		case v.isArray() && (child.text == "dynamic" || child.text == "*"):
			whole = false
		case v.isArray() && child.isString(), child.isObject() && (v.isArray() || child.get("name").exists()):
			items = append(items, asObject("name", child))
		case child.isObject():
			items = append(items, child.with(stringValue("name", child.key)))
		case child.isArray() && !child.is("categories", "tags"):
			addGroup(child)
		case strings.Contains(child.str(), " ") && !child.is("description", "note", "notes", "summary", "discovery"):
			items = append(items, objectValue(stringValue("description", child.text), stringValue("name", child.key)))
		}
	}
	return items, whole && (len(items) > 0 || v.isArray() && len(v.children) == 0)
}

// asObject turns a bare name into the object that it abbreviates.
func asObject(key string, v value) value {
	if v.isString() {
		return objectValue(stringValue(key, v.text))
	}
	return v
}

// nameOf prefers the exact key of the protocol, as a host would.
func nameOf(item value) string {
	return cmp.Or(item.exact("name").text, item.get("name", "id", "tool").text)
}

// readCapabilities makes one fact of each capability and of each flag in it, so
// that true, {} and a place in a list all say the same.
func (d *draft) readCapabilities(prefix string, capabilities value) {
	for _, capability := range capabilities.children {
		if capabilities.isArray() {
			if name := cmp.Or(capability.str(), capability.get("name").str()); name != "" {
				d.addName(KindCapability, prefix+name)
			}
		} else if isOn(capability) {
			d.addName(KindCapability, prefix+capability.key)
			d.readFlags(prefix+capability.key+".", capability)
		}
	}
}

// isOn reports whether a value switches a capability on. Prose does not.
func isOn(v value) bool {
	return v.isTrue() || v.isObject() || slices.ContainsFunc(v.items(), func(item value) bool {
		return item.isObject() || isWord(item.text) && !slices.Contains([]string{"0", "false", "no", "none"}, item.text)
	})
}

func isWord(text string) bool { return text != "" && !strings.Contains(text, " ") }

func (d *draft) readFlags(prefix string, capability value) {
	// The items of these are facts of their own, or mere data.
	holdsItems := slices.ContainsFunc(CardLists, func(spec ListSpec) bool {
		return capability.is(spec.spellings()...) && (spec.ByName() || capability.isArray())
	})
	for _, flag := range capability.children {
		if !d.reader.takesFacts() {
			return
		}
		switch name := cmp.Or(flag.key, flag.str(), nameOf(flag)); {
		case flag.isTrue(), flag.isObject() && len(flag.children) == 0:
			d.addName(KindCapability, prefix+name)
		case holdsItems:
		case flag.isObject():
			d.add(KindCapability, prefix+name, flag)
		case capability.isArray() && isWord(name):
			d.addName(KindCapability, prefix+name)
		}
	}
}
