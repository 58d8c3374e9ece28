package card

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// draft is a listing while it is being read.
type draft struct {
	Listing
	reader  *reader
	sources Sources
	// claimsMCP is set by a sign of an MCP server that is not itself a fact.
	claimsMCP bool
	// otherTransport is set by a transport that hosts cannot connect over.
	otherTransport bool
	launchable     bool
}

// newDraft reads one server, which has the fallback name unless it gives its own. The
// draft of one that is passed over is empty.
func (r *reader) newDraft(fallbackName string, read func(*draft)) *draft {
	d := &draft{reader: r, sources: Declared}
	if r.passesOver(fallbackName, read) {
		return d
	}
	only := r.only
	r.only = nil // a server that is read keeps all its pointers
	read(d)
	r.only, d.Name = only, cmp.Or(d.Name, fallbackName)
	return d
}

// read reads a server's manifest. An entry of a server list needs less evidence
// than a whole document that its "url" is an endpoint.
func (d *draft) read(root value, listed bool) {
	sections := sectionsOf(root)
	d.readLabels(root)
	d.readConnections(sections, listed)
	for _, section := range sections {
		d.readOffers(section)
		d.readAuth(section)
		d.readPackages(section)
		d.readPointers(section)
	}
}

// sectionsOf returns the objects in which a manifest's fields may stand: its
// root, the usual wrappers, and vendor extensions.
func sectionsOf(root value) []value {
	root.key = ""
	sections := []value{root}
	for _, wrapper := range root.all("mcp", "server", "mcpserver", "serverinfo", "requirements") {
		if wrapper.isObject() {
			sections = append(sections, wrapper)
			sections = append(sections, wrapper.all("server", "serverinfo")...)
		}
	}
	for _, section := range sections {
		for _, meta := range section.all("meta") {
			sections = append(append(sections, meta), meta.members()...)
		}
	}
	return slices.DeleteFunc(sections, func(section value) bool { return !section.isObject() })
}

var mentionsMCP = regexp.MustCompile(`(?i)(^|[^a-z])mcp([^a-z]|$)|model ?context ?protocol`)

func (d *draft) readLabels(root value) {
	// Beside serverInfo, a top-level version is that of the format; so is mcp.version.
	info := root.get("serverinfo")
	if !info.isObject() {
		info = root.get("mcp", "server").get("serverinfo")
	}
	server := root.get("server", "mcpserver")
	version := cmp.Or(info.get("version").text, server.get("version").text, root.get("mcp").get("server").get("version").text)
	if !info.isObject() {
		version = cmp.Or(version, root.get("version").text)
	}
	d.setVersion(version)
	for _, holder := range []value{info, server, root, root.get("mcp").get("server"), root.get("mcp")} {
		d.Name = cmp.Or(d.Name, label(holder.get("name", "id", "displayname", "title").str(), maxLabelBytes))
		d.Description = cmp.Or(d.Description, label(holder.get("description").str(), maxDescriptionBytes))
	}

	schema := root.get("$schema").str()
	d.claimsMCP = d.claimsMCP || info.isObject() || strings.Contains(schema, "server-card") || strings.Contains(schema, "server.schema") ||
		root.get("mcpversion").exists() || root.get("capabilities").get("tools").exists() ||
		d.Version != "" && mentionsMCP.MatchString(d.Name+" "+root.get("protocol").str())
}

// Labels are shown in lists and kept in memory for every server.
const (
	maxLabelBytes       = 255
	maxDescriptionBytes = 1000
)

func label(text string, limit int) string {
	text = strings.TrimSpace(text)
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "")
	}
	return text
}

var majorVersion = regexp.MustCompile(`^[vV]?0*(\d{1,9})(\.|$)`)

func (d *draft) setVersion(version string) {
	version = label(version, maxLabelBytes)
	d.Version = cmp.Or(d.Version, version)
	if groups := majorVersion.FindStringSubmatch(version); groups != nil {
		d.addName(KindMajorVersion, groups[1])
	}
}

// readPointers follows fields such as server_card and manifest_url.
func (d *draft) readPointers(section value) {
	for _, holder := range append(section.all("discovery", "links"), section) {
		shared := bundleOf(holder)
		for _, member := range holder.members() {
			if !namesCard(member.key) {
				continue
			}
			for _, target := range member.items() {
				if reference := cmp.Or(target.str(), target.get("url", "href").str()); looksLikeReference(reference) {
					d.pointsTo = append(d.pointsTo, d.reader.point(reference, Pointer{Bundle: cmp.Or(bundleOf(target), shared)}))
				}
			}
		}
	}
}

// bundleOf returns where an object says that a card's Sigstore bundle is.
func bundleOf(v value) string {
	bundle := v.get("sigstorebundle", "sigstorebundleurl", "bundle", "bundleurl", "signature", "signatureurl").str()
	if len(bundle) > MaxURLBytes || !looksLikeReference(bundle) {
		return ""
	}
	return bundle
}

func namesCard(key string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(normalise(key), "mcp"), "url"), "uri")
	return slices.Contains([]string{
		"card", "servercard", "servercards", "manifest", "servermanifest", "registrymanifest", "toolmanifest", "toolsmanifest", "serverjson",
	}, name)
}

func (d *draft) add(kind Kind, key string, v value) {
	if d.reader.takesFacts() {
		fact := newFact(kind, key, v, d.sources)
		d.reader.count(fact)
		d.Facts = append(d.Facts, fact)
	}
}

func (d *draft) addName(kind Kind, key string) { d.add(kind, key, stringValue("", key)) }

// isServer reports whether what was read is an MCP server that a host could use.
func (d *draft) isServer() bool {
	if len(d.addresses) > 0 || d.launchable {
		return true
	}
	offers := slices.ContainsFunc(d.Facts, func(f Fact) bool { return f.Kind == KindTool || f.Kind == KindPrompt })
	return (offers || d.claimsMCP) && !d.otherTransport
}
