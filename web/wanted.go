package web

import (
	"net/http"

	v1 "github.com/carded-mcp/carded/api/v1"
)

// listWanted lists a package that hosts want, and shows the review of the approval that
// would allow them.
func listWanted(r *request) error {
	request, err := decodeField[v1.WantedRequest](r.field("wanted"))
	if err != nil {
		return err
	}
	request.Version = r.field("release")
	review, err := r.Registry.Wanted.List(r.ctx, r.actor, r.org, request)
	if refusal, ok := mistake(err); ok {
		return r.showWith(refusal.Kind.HTTPStatus(), releasePage(r, request, refusal.Message))
	} else if err != nil {
		return err
	}
	return r.showRulingPage(http.StatusOK, review, rulingPageData{Form: newRulingForm(review)})
}

// askRelease comes before [listWanted] where hosts name no exact release.
func askRelease(r *request) error {
	request, err := decodeField[v1.WantedRequest](r.field("wanted"))
	if err != nil {
		return err
	}
	return r.show(releasePage(r, request, ""))
}

// listingURL is where the button that reviews a wanted package leads.
func (r *request) listingURL(item v1.QueueItem) string {
	if item.Unpinned {
		return r.at("/queue/release")
	}
	return r.at("/queue/list")
}
