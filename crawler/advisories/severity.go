package advisories

import (
	"strconv"

	"github.com/ossf/osv-schema/bindings/go/osvschema"
	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/carded-mcp/carded/card/advisory"
)

// severityOf returns the gravest of all that a record states, in words or in vectors.
func severityOf(osv *osvschema.Vulnerability) advisory.Severity {
	gravest := stated(osv.GetSeverity(), osv.GetDatabaseSpecific())
	for _, affected := range osv.GetAffected() {
		gravest = gravest.Graver(stated(affected.GetSeverity(), affected.GetDatabaseSpecific(), affected.GetEcosystemSpecific()))
	}
	return gravest
}

func stated(scores []*osvschema.Severity, specifics ...*structpb.Struct) advisory.Severity {
	gravest := advisory.Unknown
	for _, score := range scores {
		gravest = gravest.Graver(rate(score.GetScore()))
	}
	for _, specific := range specifics {
		gravest = gravest.Graver(rate(specific.GetFields()["severity"].GetStringValue()))
	}
	return gravest
}

// rate reads a word, a CVSS vector or a CVSS score.
func rate(text string) advisory.Severity {
	score, ok := scoreOf(text)
	if !ok {
		return advisory.ParseSeverity(text)
	}
	word, _ := cvss31.Rating(score) // a score outside the scale has no word, and so is unknown
	return advisory.ParseSeverity(word)
}

func scoreOf(text string) (float64, bool) {
	if text == "" {
		return 0, false
	}
	if v, err := cvss31.ParseVector(text); err == nil {
		return v.BaseScore(), true
	}
	if v, err := cvss40.ParseVector(text); err == nil {
		return v.Score(), true
	}
	if v, err := cvss30.ParseVector(text); err == nil {
		return v.BaseScore(), true
	}
	if v, err := cvss20.ParseVector(text); err == nil {
		return v.BaseScore(), true
	}
	score, err := strconv.ParseFloat(text, 64)
	return score, err == nil && score >= 0
}
