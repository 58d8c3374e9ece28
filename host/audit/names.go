package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/host/config"
	"github.com/carded-mcp/carded/trust"
	"github.com/carded-mcp/carded/trust/hosts"
)

// NameLists are the lists on a machine by which hosts block entries for their names.
type NameLists map[*hosts.Host]nameList

// nameList is Codex's requirements, or Gemini's system settings.
type nameList struct {
	path string
	top  *config.Node
	err  error
}

// ReadNameLists returns those that are installed. One that cannot be read lets no entry of its host pass.
func ReadNameLists(machine config.Machine) NameLists {
	lists := NameLists{}
	for _, h := range hosts.Known {
		if file, installed := machine.NameList(h); installed {
			list := nameList{path: file.Path}
			if document, err := file.Read(); err != nil {
				list.err = err
			} else {
				list.top = document.Top
			}
			lists[h] = list
		}
	}
	return lists
}

// exportSuffix sets a server's further endpoints and commands apart in an export.
var exportSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)

// checkName judges an entry by its host's list. Where the machine has none that demands
// names, it remarks on a name that the export would block.
func (a auditor) checkName(f *Finding, entry Entry) {
	h := entry.namedBy
	if h == nil {
		return
	}
	list, installed := a.lists[h]
	exported := a.mirror.ExportName(f.ServerID)
	switch {
	case list.err != nil:
		f.holdBack(Unknown, ReasonUnreadable, fmt.Sprintf("%s's list, %s, cannot be read: %v.", h.Name, list.path, list.err))
	case installed && !list.admits(entry, entry.Name):
		message := fmt.Sprintf("%s blocks it, since %s does not allow it under this name.", h.Name, list.path)
		if name := list.betterName(entry, exported); name != "" {
			message += fmt.Sprintf(" Rename it to %s.", card.Quote(name))
		}
		f.holdBack(Deny, ReasonBlockedByHost, message)
	case installed && list.demandsNames():
	case f.Outcome == Allow && exported != "" && exported != entry.Name && exported != exportSuffix.ReplaceAllString(entry.Name, ""):
		message := fmt.Sprintf("Where the organisation's export is installed, %s blocks it under this name. Rename it to %s.", h.Name, card.Quote(exported))
		f.Remarks = append(f.Remarks, trust.Reason{Code: RemarkExportName, Message: message})
	}
}

// holdBack adds a reason that holds whether or not the policy monitors.
func (f *Finding) holdBack(outcome Outcome, code, message string) {
	if f.Outcome == Allow && f.WouldBe == "" {
		f.Reasons = nil
	}
	if f.Outcome != Deny {
		f.Outcome = outcome
	}
	f.WouldBe, f.Reasons = "", append(slices.Clip(f.Reasons), trust.Reason{Code: code, Message: message})
}

// requirements are Codex's. Even an empty table is a list.
func (l nameList) requirements() *config.Node { return l.top.Get("mcp_servers") }

// names are Gemini's. It takes an empty list for none.
func (l nameList) names(key string) []string {
	names, _ := stringsOf(l.top.Get("mcp").Get(key))
	return names
}

func (l nameList) demandsNames() bool {
	return l.requirements().Kind != config.Null || len(l.names("allowed")) > 0
}

// admits reports whether the host would start an entry that had a name.
func (l nameList) admits(entry Entry, name string) bool {
	if requirements := l.requirements(); requirements.Kind != config.Null {
		identity := requirements.Get(name).Get("identity")
		return slices.ContainsFunc(entry.targets, func(t target) bool { return t.has(identity) })
	}
	return !slices.Contains(l.names("excluded"), name) && (!l.demandsNames() || slices.Contains(l.names("allowed"), name))
}

// betterName returns a name under which the list admits the entry's server, or "".
func (l nameList) betterName(entry Entry, exported string) string {
	if exported != "" && l.admits(entry, exported) {
		return exported
	}
	var fitting []string
	for _, requirement := range l.requirements().Members() {
		if slices.ContainsFunc(entry.targets, func(t target) bool { return t.has(requirement.Get("identity")) }) {
			fitting = append(fitting, requirement.Key)
		}
	}
	if len(fitting) != 1 { // every wrapped entry has the same command
		return ""
	}
	return fitting[0]
}

// has reports whether a target, as it is written, has an identity in Codex's requirements.
func (t target) has(identity *config.Node) bool {
	if len(t.readings) == 0 {
		return t.url != "" && matches(identity.Get("url"), t.url)
	}
	argv, command := t.readings[0], identity.Get("command")
	if command.Kind == config.Text {
		return command.Text == argv[0]
	}
	return command.Kind == config.Object && command.Get("executable").Text == argv[0] && slices.EqualFunc(command.Get("args").Children, argv[1:], matches)
}

func matches(matcher *config.Node, word string) bool {
	switch matcher.Get("match").Text {
	case "exact":
		return word == matcher.Get("value").Text
	case "prefix":
		return strings.HasPrefix(word, matcher.Get("value").Text)
	case "regex":
		matched, _ := regexp.MatchString(`\A(?:`+matcher.Get("expression").Text+`)\z`, word) // a bad one admits nothing
		return matched
	}
	return matcher.Kind == config.Text && word == matcher.Text
}
