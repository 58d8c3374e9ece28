package guard

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	// mainFile ends the URI of a skill. What comes before it is the skill's directory.
	mainFile = "/SKILL.md"
	// maxSkillDepth is how many directories above a file are tried for a skill that is not listed.
	maxSkillDepth = 8
)

func directoryOf(skill string) string { return strings.TrimSuffix(skill, mainFile) }

// filterSkill refuses a result of skills/get whose entry is not approved.
func filterSkill(q *inquiry, result []byte) (object, error) {
	members, found, err := q.readSkill(result)
	if err != nil {
		return nil, err
	}
	q.forget(skills) // a host asks when it suspects that the skill has changed
	if !q.approves(found.Fact) {
		return nil, notApproved(skills, q.call.Parameters().Text("uri"))
	}
	return uncached(members), nil
}

// readSkill reads a result of skills/get, and reports its entry if that is not approved.
func (q *inquiry) readSkill(result []byte) (object, definition, error) {
	members, err := rawjson.ReadObject(result, "skill")
	if err != nil {
		return nil, definition{}, err
	}
	found := skills.read(members.Get("skill"))
	q.reporter().noteEntries(skills, found, q.permit)
	return members, found[0], nil
}

// mayHaveSkills reports whether to ask the server for its skills. A server of an older
// version is not asked without cause, since it may not answer a method that it does not know.
func (q *inquiry) mayHaveSkills() bool {
	q.session.mu.Lock()
	defer q.session.mu.Unlock()
	return isSessionless(q.call.message) || q.link.declared[skills] || len(q.permit.Decision.AllowedSkills) > 0
}

// findSkillsOf sets q.skills to a listing that has the skills to which a URI could belong.
func (q *inquiry) findSkillsOf(uri string) (err error) {
	looksLikeSkill := slices.ContainsFunc(readingsOf(uri), func(form string) bool {
		return strings.HasPrefix(form, "skill:") || strings.HasSuffix(form, fold(mainFile))
	})
	if !looksLikeSkill && !q.mayHaveSkills() {
		return nil
	}
	q.skills, err = q.optionalListing(skills, func(known listing) bool {
		file := q.indexSkills(known).file(uri)
		return len(file.digests) > 0 || !file.isOfSkill && !looksLikeSkill
	})
	if err != nil || q.skills == nil {
		return err
	}
	if file := q.skillFile(uri); file.isListed || !file.isOfSkill && !looksLikeSkill {
		return nil
	}
	return q.findUnlistedSkill(uri)
}

// findUnlistedSkill adds the nearest skill above a URI, since a server need not list all its skills.
func (q *inquiry) findUnlistedSkill(uri string) error {
	if !q.mayAsk {
		return errMustAsk
	}
	directory := directoryOf(uri)
	for range maxSkillDepth {
		params := identity(q.call.Parameters()).With("uri", rawjson.String(directory+mainFile))
		result, err := q.session.ask(q.link, skills.Use, params.JSON())
		q.permit = q.session.permit()
		if err == nil {
			_, found, err := q.readSkill(result)
			q.skills = maps.Clone(q.skills)
			q.skills[directory+mainFile] = namesakes{[]card.Fact{found.Fact}, found.raw}
			return err
		} else if _, isRefusal := errors.AsType[*jsonrpc.Error](err); !isRefusal {
			return fmt.Errorf("the request cannot be checked against %s: %w", skills.Use, err)
		}
		end := strings.LastIndex(directory, "/")
		if end < 1 || directory[end-1] == '/' {
			break
		}
		directory = directory[:end]
	}
	return nil
}

// admitSkillContent refuses the content of a skill's file unless an approval vouches for it.
func (q *inquiry) admitSkillContent(file skillFile, content object) error {
	if !file.isOfSkill {
		return nil
	} else if err := file.refusal(); err != nil {
		return err
	}
	// A host may read either member, so each that is there must be right.
	for _, name := range []string{"text", "blob"} {
		if value := content.Get(name); value != nil && value.Kind() != 'n' {
			if err := q.admitSkillBytes(file, bytesOf(name, value)); err != nil {
				return err
			}
		}
	}
	return nil
}

// bytesOf returns what a content's text or blob holds. What is malformed counts as its own
// bytes, which are not the file's.
func bytesOf(name string, value jsontext.Value) []byte {
	var text string
	if json.Unmarshal(value, &text, jsontext.AllowInvalidUTF8(true)) != nil {
		return value
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); name == "blob" && err == nil {
		return decoded
	}
	return []byte(text)
}

func (q *inquiry) admitSkillBytes(file skillFile, data []byte) error {
	switch {
	case len(file.digests) > 0:
		if slices.Contains(file.digests, fmt.Sprintf("sha256:%x", sha256.Sum256(data))) {
			return nil
		}
	case file.mainOf != "":
		text := skills.read(card.SkillText(file.mainOf, string(data)))
		if q.approves(text[0].Fact) {
			return nil
		}
		q.reporter().noteEntries(skills, text, q.permit)
	default:
		return nil // a dynamic skill says nothing of its other files
	}
	q.forget(skills)
	return holdBack("A skill's file differs from what was approved.")
}
