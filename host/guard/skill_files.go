package guard

import (
	"iter"
	"strings"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// skillFile is what the skills of a server say of a URI.
type skillFile struct {
	uri string
	// isOfSkill means that the URI could be within a skill. isListed means that it could be
	// within one that the server has now, and not only one that was approved.
	isOfSkill, isListed bool
	// digests are those that approved skills give for this very URI.
	digests []string
	// leadsToApproved means that it is an approved skill's directory, or one with approved files.
	leadsToApproved bool
	// isDynamic means that it could only be within approved skills that list no files.
	isDynamic bool
	// mainOf is the skill without digests of which this could be the SKILL.md.
	mainOf string
}

// refusal returns nil for a skill's file that may be asked for. Its content is checked later.
func (f skillFile) refusal() error {
	if len(f.digests) > 0 || f.isDynamic {
		return nil
	}
	return holdBack("The resource %s is in a skill, and is not approved in the form that the server has now.", card.Quote(f.uri))
}

// skillIndex finds the skills of a URI without a look at each skill.
type skillIndex struct {
	// directories and hiddenFiles have keys as [plainest] gives them.
	directories map[string]skillDirectory
	hiddenFiles map[string]bool
	// digests and approvedDirectories have URIs as approved skills give them.
	digests             map[string][]string
	approvedDirectories map[string]bool
}

type skillDirectory struct {
	// isListed is false for an approved skill that the server does not list.
	isListed bool
	// dynamic is the URI of the skill, if that is approved and lists no files.
	dynamic string
}

func (q *inquiry) skillFile(uri string) skillFile { return q.indexSkills(q.skills).file(uri) }

func (q *inquiry) indexSkills(listed listing) skillIndex {
	index := skillIndex{map[string]skillDirectory{}, map[string]bool{}, map[string][]string{}, map[string]bool{}}
	// A server does not free a skill's files from their approval by leaving the skill out.
	for _, approved := range q.permit.Decision.AllowedSkills {
		index.directories[plainest(directoryOf(approved.Name))] = skillDirectory{}
	}
	for uri, entries := range listed {
		index.add(uri, entries.first, q.approves(entries.facts...))
	}
	return index
}

func (index skillIndex) add(skill string, entry []byte, isApproved bool) {
	key, directory := plainest(directoryOf(skill)), skillDirectory{isListed: true}
	members, _ := rawjson.ReadObject(entry) // an entry that is no object is not approved
	// Of two skills whose directories differ only in spelling, neither may vouch for the other's files.
	if isApproved && members.Text("resources") == "dynamic" && !index.directories[key].isListed {
		directory.dynamic = skill
	}
	index.directories[key] = directory
	if isApproved {
		index.approvedDirectories[directoryOf(skill)] = true
	}
	for _, file := range card.SkillFiles(entry) {
		if !isApproved {
			index.hiddenFiles[plainest(file.URI)] = true
			continue
		}
		index.digests[file.URI] = append(index.digests[file.URI], file.Digest)
		for parent := range parentsOf(file.URI) {
			index.approvedDirectories[parent] = true
		}
	}
}

func (index skillIndex) file(uri string) skillFile {
	f := skillFile{uri: uri, digests: index.digests[uri], leadsToApproved: index.approvedDirectories[uri]}
	if len(index.directories) == 0 {
		return f
	} else if len(uri) > maxURIBytes {
		return skillFile{uri: uri, isOfSkill: true}
	}
	f.isListed = len(f.digests) > 0
	f.isOfSkill = f.isListed
	isBound := false
	for _, form := range readingsOf(uri) {
		if index.hiddenFiles[form] {
			f.isOfSkill, f.isListed, isBound = true, true, true
		}
		// Skills may nest, and the nearest one decides.
		for parent := range parentsOf(form + "/") {
			if directory, ok := index.directories[parent]; ok {
				f.isOfSkill, f.isListed = true, f.isListed || directory.isListed
				isBound = isBound || directory.dynamic == ""
				if form == parent+strings.ToLower(mainFile) {
					f.mainOf = directory.dynamic
				}
				break
			}
		}
	}
	f.isDynamic = f.isOfSkill && !isBound
	return f
}

// parentsOf yields what comes before each slash of a URI, the longest first.
func parentsOf(uri string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := strings.LastIndex(uri, "/"); end > 0 && yield(uri[:end]); {
			end = strings.LastIndex(uri[:end], "/")
		}
	}
}
