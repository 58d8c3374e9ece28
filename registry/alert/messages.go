package alert

import (
	"fmt"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/card"
	"github.com/carded-mcp/carded/card/explain"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/trust"
)

// These keep a message within what receivers and chat services take.
const (
	maxChanges    = 20
	maxSubjects   = 50
	maxWordsBytes = 1000
)

// Growth draws the changes of a review, which come gravest first.
func Growth(server *trust.Server, changes []v1.ReviewChange) v1.Alert {
	alert := about(server, fmt.Sprintf("%s has grown since it was approved, and waits for review.", card.Quote(server.Name)))
	if server.Churn.Flapping() {
		alert.Flapping = true
		alert.Message += " " + trust.FlappingNotice + " While it does, only a new kind of change raises another alert."
	}
	return withChanges(alert, changes)
}

// ReportedGrowth is [Growth] for what a host saw, and no crawl.
func ReportedGrowth(server *trust.Server, changes []v1.ReviewChange) v1.Alert {
	return withChanges(about(server, fmt.Sprintf("A host reported more of %s than was approved, which waits for review.", card.Quote(server.Name))), changes)
}

// Candidate says that a server's package has a release that is not approved, and how it differs.
func Candidate(server *trust.Server, upgrade trust.Upgrade, changes []v1.ReviewChange) v1.Alert {
	return aboutCandidate(server, upgrade, changes, fmt.Sprintf("%s has a new release, %s.", card.Quote(server.Name), card.Quote(server.Version)))
}

// ProbedCandidate is [Candidate] for one whose probe has shown growth.
func ProbedCandidate(server *trust.Server, upgrade trust.Upgrade, changes []v1.ReviewChange) v1.Alert {
	return aboutCandidate(server, upgrade, changes, fmt.Sprintf("A probe found that the release %s of %s offers more than was approved.", card.Quote(server.Version), card.Quote(server.Name)))
}

func aboutCandidate(server *trust.Server, upgrade trust.Upgrade, changes []v1.ReviewChange, news string) v1.Alert {
	outlook := strings.TrimSpace("It waits for review. " + upgrade.Obstacle)
	if upgrade.Automatic {
		outlook = "The policy can approve it from " + trust.Timestamp(upgrade.At) + "."
		if upgrade.NeedsProbe {
			outlook = strings.TrimSuffix(outlook, ".") + ", if a probe shows nothing new."
		}
	}
	alert := about(server, news+" "+outlook)
	alert.Release, alert.Upgrade = server.Release.Package, &upgrade
	return withChanges(alert, changes)
}

func withChanges(alert v1.Alert, changes []v1.ReviewChange) v1.Alert {
	alert.Changes, alert.MoreChanges = paging.Map(changes[:min(len(changes), maxChanges)], shortened), max(len(changes)-maxChanges, 0)
	return alert
}

// shortened keeps a word diff whole or not at all, since half of one would mislead.
func shortened(change v1.ReviewChange) v1.ReviewChange {
	if len(explain.Line(change.Words)) > maxWordsBytes {
		change.Words = nil
	}
	change.Change, change.Subjects = card.Changes{change.Change}.Brief()[0], change.Subjects[:min(len(change.Subjects), maxSubjects)]
	if len(change.Subjects) > 0 {
		change.Subject = change.Subjects[0] // for receivers that read one subject
	}
	return change
}

// InvalidSignature says that a server's signature no longer verifies.
func InvalidSignature(server *trust.Server) v1.Alert {
	return about(server, fmt.Sprintf("The signature of %s has turned invalid: %s", card.Quote(server.Name), card.Printable(server.Signature.Problem)))
}

func about(server *trust.Server, message string) v1.Alert {
	return v1.Alert{Message: message, ServerID: server.ID, Name: server.Name, Digest: server.Digest}
}
