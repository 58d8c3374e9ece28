package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/internal/rawjson"
)

// admitResources refuses a use of resources unless the approval has them.
func (q *inquiry) admitResources() error {
	if q.permit.Enforced().AllowsResources() {
		return nil
	}
	if !q.isUndeclared(resources) {
		q.reporter().noteResources(q.permit)
	}
	return holdBack("The server's resources are not approved.")
}

// admitResource checks a request about one resource.
func admitResource(q *inquiry) error {
	uri, err := q.subject("uri")
	if err != nil {
		return err
	}
	return q.admitURI(uri)
}

// admitWatch is admitResource for resources/subscribe. Since 2026-07-28 has no such method, that
// is what is wrong with a request of its era, whatever the parameters are.
func admitWatch(q *inquiry) error {
	err := admitResource(q)
	if errors.Is(err, errParameters) && isSessionless(q.call.message) {
		return &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "resources/subscribe needs a session"}
	}
	return err
}

// admitURI holds a skill's file to its skill, and any other resource to the templates.
func (q *inquiry) admitURI(uri string) error {
	if err := q.prepareFor(uri); err != nil {
		return err
	}
	if file := q.skillFile(uri); file.isOfSkill {
		return file.refusal()
	}
	return q.admitByTemplates(uri)
}

// admitDirectory is admitResource for a directory, which no skill lists among its files.
func admitDirectory(q *inquiry) error {
	uri, err := q.subject("uri")
	if err != nil {
		return err
	}
	if err := q.prepareFor(uri); err != nil {
		return err
	}
	if file := q.skillFile(uri); file.leadsToApproved {
		return nil
	} else if file.isOfSkill {
		return file.refusal()
	}
	return q.admitByTemplates(uri)
}

// prepareFor does what comes before any check of a URI.
func (q *inquiry) prepareFor(uri string) error {
	if len(uri) > maxURIBytes {
		return fmt.Errorf("%w: the URI is longer than %d KiB", errParameters, maxURIBytes>>10)
	} else if err := q.admitResources(); err != nil {
		return err
	}
	return q.findSkillsOf(uri)
}

// admitByTemplates refuses a URI that a hidden template could serve. There are two exceptions.
// One is a URI that the server lists as a resource, which takes no approval of its own.
// The other is the URI of an approved template, if no hidden one fits it as well.
func (q *inquiry) admitByTemplates(uri string) error {
	// A copy of the templates is enough for a URI that it or a copy of the resources explains.
	listed, isRecent := q.copyOf(resources)
	if isRecent && listed.has(uri) {
		return nil
	}
	all, err := q.optionalListing(templates, func(known listing) bool { return q.isOfApproved(known, uri) })
	if errors.Is(err, errMustAsk) {
		return err
	} else if err == nil {
		err = q.refusalByTemplates(all, uri)
	}
	if err == nil {
		return nil
	}
	plain, listErr := q.listing(resources, func(listing) bool { return false })
	if errors.Is(listErr, errMustAsk) || plain.has(uri) {
		return listErr
	}
	return err
}

func (q *inquiry) isOfApproved(all listing, uri string) bool {
	for template, entries := range all {
		if q.approves(entries.facts...) && expandsTo(template, uri) {
			return true
		}
	}
	return false
}

func (q *inquiry) refusalByTemplates(all listing, uri string) error {
	forms, couldServe := readingsOf(uri), pattern.covers
	if q.isOfApproved(all, uri) {
		couldServe = pattern.fits
	}
	for template, entries := range all {
		if !q.approves(entries.facts...) && couldServe(patternOf(template), forms) {
			return holdBack("The resource %s may come from a template that is not approved.", card.Quote(uri))
		}
	}
	return nil
}

// admitResourceList refuses nothing. It finds the skills whose files the list must not show.
func admitResourceList(q *inquiry) (err error) {
	if q.permit.Enforced().AllowsResources() && q.mayHaveSkills() {
		isLaterPage := q.call.Parameters().Get("cursor") != nil
		q.skills, err = q.optionalListing(skills, func(listing) bool { return isLaterPage })
	}
	return err
}

// filterResourceList returns a page of resources without the files of hidden skills, and
// without apps that ask for more than is approved.
func filterResourceList(q *inquiry, result []byte) (object, error) {
	p, err := q.readPage(resources, result)
	if err != nil {
		return nil, err
	}
	if !q.permit.Enforced().AllowsResources() && len(p.definitions) > 0 {
		q.reporter().noteResources(q.permit)
	}
	if !q.permit.AllowsResources() {
		p.Cursor = nil
	}
	var kept []jsontext.Value
	skills := q.indexSkills(q.skills)
	for _, d := range p.definitions {
		file := skills.file(d.Key)
		isShown := q.admitApp(d.raw, d.Key) == nil && d.Key != "" && (!file.isOfSkill || file.leadsToApproved || file.refusal() == nil)
		if q.permit.Monitored || isShown && q.permit.AllowsResources() {
			kept = append(kept, d.raw)
		}
	}
	return uncached(p.With(kept)), nil
}

// filterContents refuses a result with a skill's file or an app that is not as approved.
func filterContents(q *inquiry, result []byte) (object, error) {
	members, err := rawjson.ReadObject(result, "contents")
	contents := members.Get("contents")
	if err != nil || contents == nil {
		return nil, err // a server that needs input first has no contents yet
	}
	asked, skills, count := q.call.Parameters().Text("uri"), q.indexSkills(q.skills), 0
	isChecked := false
	err = rawjson.EachElement(contents, func(item jsontext.Value) error {
		count++
		if count > card.MaxEntries {
			return fmt.Errorf("it has more than %d contents", card.MaxEntries)
		}
		content, err := rawjson.ReadObject(item, "uri", "text", "blob")
		if err != nil {
			return err
		}
		// A host may file the content under the URI that it asked for, or under the one given.
		for _, uri := range slices.Compact([]string{asked, cmp.Or(content.Text("uri"), asked)}) {
			file := skills.file(uri)
			isChecked = isChecked || file.isOfSkill || hasMeta(content)
			if err := cmp.Or(q.admitAppContent(content, uri), q.admitSkillContent(file, content)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || !isChecked {
		return nil, err
	}
	return uncached(members), nil
}
