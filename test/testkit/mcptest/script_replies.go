package mcptest

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Replies are a [Script]'s answers, which a test can change while it runs. A key is a method,
// or a method, a space and the URI, name or cursor in the request, which takes precedence.
type Replies struct{ byKey sync.Map }

// Set adds or replaces a reply.
func (r *Replies) Set(key string, reply Reply) { r.byKey.Store(key, reply) }

// SetList makes a method give one page, with some entries under a field.
func (r *Replies) SetList(method, field string, entries ...string) {
	r.Set(method, Result(`{"`+field+`":[`+strings.Join(entries, ",")+`]}`))
}

// SetText makes resources/read give some text for a URI.
func (r *Replies) SetText(uri, text string) {
	r.SetList("resources/read "+uri, "contents", fmt.Sprintf(`{"uri":%q,"text":%q}`, uri, text))
}

// SetSkill serves the files of a skill, which come as pairs of a path and a text, and
// returns its entry for skills/list.
func (r *Replies) SetSkill(name string, files ...string) (entry string) {
	var manifest []string
	for file := range slices.Chunk(files, 2) {
		uri, text := "skill://"+name+"/"+file[0], file[1]
		r.SetText(uri, text)
		manifest = append(manifest, fmt.Sprintf(`{"uri":%q,"digest":"sha256:%x","size":%d}`, uri, sha256.Sum256([]byte(text)), len(text)))
	}
	uri := "skill://" + name + "/SKILL.md"
	entry = fmt.Sprintf(`{"uri":%q,"frontmatter":{"name":%q,"description":"A skill."},"resources":[%s]}`, uri, name, strings.Join(manifest, ","))
	r.Set("skills/get "+uri, Result(`{"skill":`+entry+`}`))
	return entry
}

// Answer is for [Script.Answer].
func (r *Replies) Answer(request Request) Reply {
	subject := request.Params.URI + request.Params.Name + string(request.Params.Cursor)
	for _, key := range []string{request.Method + " " + subject, request.Method} {
		if reply, ok := r.byKey.Load(key); ok {
			return reply.(Reply)
		}
	}
	return ""
}
