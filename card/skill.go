package card

import "github.com/go-json-experiment/json/jsontext"

// SkillText returns a second entry for a skill, which holds its SKILL.md. The server's own
// entry has only a digest of that, from which nobody could tell what they approve.
func SkillText(uri, text string) jsontext.Value {
	return objectValue(stringValue("text", text), stringValue("uri", uri)).canonical()
}

// SkillFile is one file of a skill.
type SkillFile struct {
	URI string
	// Digest is "sha256:HEX", as the server states it.
	Digest string
}

// SkillFiles returns the files in an entry of skills/list. A dynamic skill has none.
func SkillFiles(entry []byte) (files []SkillFile) {
	root, _ := parseAnswer(entry) // an entry that cannot be read vouches for no file
	for _, file := range root.exact("resources").children {
		files = append(files, SkillFile{file.exact("uri").str(), file.exact("digest").str()})
	}
	return files
}

func skillEssence(_ string, v value) value {
	if files := v.exact("resources"); files.isArray() {
		files.children = sortedItems(files.children)
		return v.with(files)
	}
	return v
}
