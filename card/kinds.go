package card

import (
	"cmp"
	"slices"
)

// Kind says what a fact is about.
type Kind string

// The kinds of fact. The comment on each gives its key.
const (
	KindEndpoint            Kind = "endpoint"             // the canonical URL or template
	KindPackage             Kind = "package"              // the package URL, with any version
	KindCommand             Kind = "command"              // the quoted command line
	KindAuth                Kind = "auth"                 // the scheme, such as oauth2 or none
	KindAuthorizationServer Kind = "authorization_server" // its URL
	KindScope               Kind = "scope"                // the scope
	KindInput               Kind = "input"                // header:NAME, variable:NAME or env:NAME
	KindCapability          Kind = "capability"           // its dotted name
	KindInstructions        Kind = "instructions"         // empty
	KindTool                Kind = "tool"                 // its name
	KindPrompt              Kind = "prompt"               // its name
	KindTemplate            Kind = "template"             // its URI template
	KindSkill               Kind = "skill"                // the URI of its SKILL.md
	KindAppAccess           Kind = "app_access"           // an MCP App's URI, a kind of access, and to what
	KindRedirect            Kind = "redirect"             // the canonical URL to which an endpoint sends hosts on
	KindUnreadable          Kind = "unreadable"           // the method whose answer we could not read whole
	KindContent             Kind = "content"              // the package URL of the release whose file has a digest
	KindProgram             Kind = "program"              // the name of one that a release installs
	KindInstallScript       Kind = "install_script"       // its hook, such as postinstall
	KindDependency          Kind = "dependency"           // its name
	KindDependencyScript    Kind = "dependency_script"    // the name of a dependency that has an install script
	KindSigner              Kind = "signer"               // the signer's name
	KindMajorVersion        Kind = "major_version"        // the first number of a version label
	// KindToolList records that a whole tool list was shown, even an empty one.
	// The key is the endpoint that showed it, or empty for a document.
	KindToolList Kind = "tool_list"
)

// kindTraits is one row of the table of kinds.
type kindTraits struct {
	kind Kind
	// noun names one such fact in a sentence. The plural adds an s, unless it is given.
	noun, plural string
	// unnamed means that a sentence leaves the key out.
	unnamed bool
	// readByModel means that a host may put every word of the fact before a model.
	readByModel bool
	// comparedAsWhole means that the facts mean nothing one by one, so the kind has
	// rules of its own. Any other kind has KIND.added and KIND.removed.
	comparedAsWhole bool
	// editable means that the value says more than the key, so the kind also has KIND.changed.
	editable bool
	// essence returns the part of a value that an approval holds, if that is not all of
	// it. What it drops can change without a review, and no fingerprint covers it.
	essence func(key string, v value) value
	// naming is set for a kind whose value can hold settings, such as a package's
	// arguments. It gives the normalised members that only repeat the key.
	naming []string
	// list is set for a kind that a live server lists.
	list ListSpec
}

// ListSpec says how the protocol lists one kind of fact.
type ListSpec struct {
	Kind Kind
	// A server that has the list declares either a Capability or an Extension. An
	// extension's list is in no card, and no notification says that it has changed.
	Capability, Extension string
	// Method gives a page of the list, and Use, if there is one, calls an item by its key.
	Method, Use string
	// Field holds the items in a page or a card, and Key is the member that names an item.
	Field, Key string
	// Member holds the list in our own JSON, such as a stored [Observation].
	Member string
}

// DeclaredIn reports whether a server's greeting says that it has the list.
func (s ListSpec) DeclaredIn(greeting []byte) bool {
	root, _ := parseAnswer(greeting) // what cannot be read declares nothing
	return s.declaredBy(root)
}

func (s ListSpec) declaredBy(greeting value) bool {
	capabilities := greeting.exact("capabilities")
	if s.Extension != "" {
		return capabilities.exact("extensions").exact(s.Extension).exists()
	}
	return capabilities.exact(s.Capability).exists()
}

// ByName reports whether the items have names, and not URIs, for keys.
func (s ListSpec) ByName() bool { return s.Key == "name" }

// spellings are the normalised names under which a card may have the list.
func (s ListSpec) spellings() []string { return []string{normalise(s.Capability), normalise(s.Field)} }

func (s ListSpec) keyOf(item value) string {
	if s.ByName() {
		return nameOf(item)
	}
	return item.exact(s.Key).text
}

// kinds is all that the readers, the diff and approvals know of each kind.
var kinds = []kindTraits{
	{kind: KindEndpoint, noun: "endpoint", editable: true, essence: endpointEssence, naming: []string{"url", "transport", "type"}},
	{
		kind: KindPackage, noun: "package", editable: true, essence: packageEssence,
		naming: []string{"identifier", "package", "name", "version", "registrytype", "registryname", "registry", "type"},
	},
	{kind: KindCommand, noun: "launch command"},
	{kind: KindAuth, noun: "sign-in scheme", comparedAsWhole: true},
	{kind: KindAuthorizationServer, noun: "authorization server"},
	{kind: KindScope, noun: "scope"},
	{kind: KindInput, noun: "input", editable: true, naming: []string{"name"}},
	{kind: KindCapability, noun: "capability", plural: "capabilities", editable: true},
	{kind: KindInstructions, noun: "instructions for the model", plural: "instructions", unnamed: true, readByModel: true, editable: true},
	{
		kind: KindTool, noun: "tool", readByModel: true, editable: true, essence: definitionEssence,
		list: ListSpec{Capability: "tools", Method: "tools/list", Use: "tools/call", Field: "tools", Key: "name", Member: "tools"},
	},
	{
		kind: KindPrompt, noun: "prompt", readByModel: true, editable: true, essence: definitionEssence,
		list: ListSpec{Capability: "prompts", Method: "prompts/list", Use: "prompts/get", Field: "prompts", Key: "name", Member: "prompts"},
	},
	{
		kind: KindTemplate, noun: "resource template", readByModel: true, editable: true, essence: definitionEssence,
		list: ListSpec{Capability: "resources", Method: "resources/templates/list", Field: "resourceTemplates", Key: "uriTemplate", Member: "resource_templates"},
	},
	{
		kind: KindSkill, noun: "skill", readByModel: true, editable: true, essence: skillEssence,
		list: ListSpec{Extension: "io.modelcontextprotocol/skills", Method: "skills/list", Use: "skills/get", Field: "skills", Key: "uri", Member: "skills"},
	},
	{kind: KindAppAccess, noun: "app access", plural: "app access"},
	{kind: KindRedirect, noun: "redirect to", plural: "redirects"},
	{kind: KindUnreadable, noun: "unreadable answer to", plural: "unreadable answers"},
	{kind: KindContent, noun: "content of", plural: "contents", comparedAsWhole: true},
	{kind: KindProgram, noun: "program"},
	{kind: KindInstallScript, noun: "install script", editable: true},
	{kind: KindDependency, noun: "dependency", plural: "dependencies"},
	{kind: KindDependencyScript, noun: "install script of the dependency", plural: "install scripts of dependencies"},
	{kind: KindSigner, noun: "signer", comparedAsWhole: true},
	{kind: KindMajorVersion, noun: "major version", comparedAsWhole: true},
	{kind: KindToolList, noun: "list of tools", plural: "lists of tools", unnamed: true, comparedAsWhole: true},
}

func definitionEssence(_ string, v value) value {
	v.children = slices.DeleteFunc(slices.Clone(v.children), func(m value) bool { return m.key == "icons" })
	return v.withSetsSorted()
}

func endpointEssence(key string, v value) value {
	return v.without("name", "title", "description", "note", "notes", "protocolversion", "protocolversions", "supportedprotocolversions").
		with(stringValue("url", key))
}

func packageEssence(_ string, v value) value { return v.without("description", "note", "notes") }

// unknownKind stands for a kind from a later release. All of such a fact is compared.
var unknownKind kindTraits

func (k Kind) traits() *kindTraits {
	for i := range kinds {
		if kinds[i].kind == k {
			return &kinds[i]
		}
	}
	return &unknownKind
}

// ReadByModel reports whether a host may put every word of such a fact before a model.
func (k Kind) ReadByModel() bool { return k.traits().readByModel }

// Noun names one fact of the kind in a sentence.
func (k Kind) Noun() string { return cmp.Or(k.traits().noun, string(k)) }

// Plural names several.
func (k Kind) Plural() string { return cmp.Or(k.traits().plural, k.Noun()+"s") }

// ModelKinds are the kinds that a model reads, in the order in which to show them.
// It must not be changed.
var ModelKinds = func() (read []Kind) {
	for _, traits := range kinds {
		if traits.readByModel {
			read = append(read, traits.kind)
		}
	}
	return read
}()

// Lists are the kinds that a live server lists. It must not be changed.
var Lists = func() (lists []ListSpec) {
	for _, traits := range kinds {
		if list := traits.list; list.Method != "" {
			list.Kind = traits.kind
			lists = append(lists, list)
		}
	}
	return lists
}()

// CardLists are those of [Lists] that a card can have too. It must not be changed.
var CardLists = slices.DeleteFunc(slices.Clone(Lists), func(list ListSpec) bool { return list.Extension != "" })
