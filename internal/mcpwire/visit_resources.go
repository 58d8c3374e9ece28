package mcpwire

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

const (
	methodRead = "resources/read"
	// maxReads bounds the skills, and the apps, whose content one probe reads.
	maxReads = 500

	// Where no tool names an app, the list of resources gets only a glance.
	glancePages = 5
	glanceTime  = 2 * time.Second
)

// resourceList is no row of [card.Lists], since resources are data and not facts.
var resourceList = card.ListSpec{Capability: "resources", Method: "resources/list", Field: "resources", Key: "uri"}

var (
	errTooManyReads = &UnreadableError{fmt.Errorf("there are more than %d to read", maxReads)}
	errGlanceOver   = errors.New("the list is too long for a glance")
)

// readContents adds to a reading what keep makes of each item of a resource, and reports
// whether to go on. What the server refuses to give, no host gets either.
func (v *visit) readContents(ctx context.Context, r *reading, uri string, keep func(item jsontext.Value) jsontext.Value) bool {
	result, err := v.call(ctx, methodRead, rawjson.Object{{Name: "uri", Value: rawjson.String(uri)}})
	if IsRefusal(err) || challengeIn(err) != nil {
		return true
	}
	var contents Page
	if err == nil {
		contents, err = ReadPage(result, "contents")
	}
	r.err = cmp.Or(err, r.keep(contents.Entries, keep))
	return r.err == nil
}

// keep adds what reduce makes of each item, unless that is nil.
func (r *reading) keep(items []jsontext.Value, reduce func(item jsontext.Value) jsontext.Value) error {
	for _, item := range items {
		kept := reduce(item)
		r.size += len(kept)
		switch {
		case kept == nil:
		case r.size > maxListBytes:
			return &UnreadableError{errTooManyBytes}
		case len(r.Items) == card.MaxEntries:
			return &UnreadableError{errTooManyEntries}
		default:
			r.Items = append(r.Items, slices.Clone(kept)) // so that the rest of its answer is freed
		}
	}
	return nil
}

// readSkillTexts reads the SKILL.md of each skill that no earlier session listed alike.
// It returns no reading if there is none.
func (v *visit) readSkillTexts(ctx context.Context) []reading {
	r := reading{kind: card.KindSkill, method: methodRead}
	for _, skill := range v.entries(card.KindSkill) {
		uri := rawjson.Text(rawjson.Find(skill, "uri"))
		if uri == "" || v.skillsRead[string(skill)] {
			continue
		}
		if len(v.skillsRead) == maxReads {
			r.err = errTooManyReads
			break
		}
		if !v.readContents(ctx, &r, uri, func(item jsontext.Value) jsontext.Value { return card.SkillText(uri, textOf(item)) }) {
			break
		}
		v.skillsRead[string(skill)] = true
	}
	if r.Items == nil && r.err == nil {
		return nil
	}
	return []reading{r}
}

// textOf returns the content of an item of resources/read.
func textOf(item jsontext.Value) string {
	if text := rawjson.Find(item, "text"); text != nil {
		return rawjson.Text(text)
	}
	blob, _ := base64.StdEncoding.DecodeString(rawjson.Text(rawjson.Find(item, "blob"))) // it gives what it could decode
	return string(blob)
}

// readApps reads what each MCP App may reach, which both its entry in the list of
// resources and its content can say. Any but a rich session leaves out those that we have.
func (v *visit) readApps(ctx context.Context) reading {
	r := reading{method: methodRead}
	var uris []string
	for _, tool := range v.entries(card.KindTool) {
		uris = append(uris, card.AppURIs(tool)...)
	}
	slices.Sort(uris)
	listed, listErr := v.listResources(ctx, uris != nil)
	var apps []jsontext.Value
	var unnamed []string
	for _, resource := range listed {
		uri := rawjson.Text(rawjson.Find(resource, "uri"))
		if _, named := slices.BinarySearch(uris, uri); named || strings.HasPrefix(strings.ToLower(uri), "ui://") {
			apps, unnamed = append(apps, resource), append(unnamed, uri)
		}
	}
	reduce := func(item jsontext.Value) jsontext.Value { return card.App(item) }
	r.err = r.keep(apps, reduce)
	for i, uri := range slices.Compact(slices.Sorted(slices.Values(append(uris, unnamed...)))) {
		if i == maxReads {
			r.err = errTooManyReads
		}
		if r.err != nil {
			return r
		}
		if v.manner.client == rich || !v.appsRead[uri] {
			v.appsRead[uri] = v.readContents(ctx, &r, uri, reduce)
		}
	}
	if r.err == nil && listErr != nil {
		r.method, r.err = resourceList.Method, listErr
	}
	return r
}

// listResources returns a server's resources. Most are plain data, in lists that may be
// huge or broken, so only a server whose tools name apps can fail here.
func (v *visit) listResources(ctx context.Context, hasApps bool) ([]jsontext.Value, error) {
	if !resourceList.DeclaredIn(v.greeting) {
		return nil, nil
	}
	if !hasApps {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, glanceTime)
		defer cancel()
	}
	pages := 0
	list, err := Walk(resourceList, nil, func(params rawjson.Object) (jsontext.Value, error) {
		pages++
		if !hasApps && pages > glancePages {
			return nil, errGlanceOver
		}
		return v.call(ctx, resourceList.Method, params)
	})
	if !hasApps || IsRefusal(err) || challengeIn(err) != nil {
		err = nil
	}
	return list.Items, err
}
