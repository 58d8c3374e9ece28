package audit

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// SARIF is a log in SARIF 2.1.0, to be written as JSON.
type SARIF struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	Results []sarifResult `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID          Outcome   `json:"id"`
	Description sarifText `json:"shortDescription"`

	level string
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID    Outcome         `json:"ruleId"`
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

var sarifRules = []sarifRule{
	{Deny, sarifText{"The organisation denies this MCP server, or does not know it."}, "error"},
	{Review, sarifText{"This MCP server waits for an admin's review."}, "warning"},
	{Unknown, sarifText{"It cannot be told which MCP server this is."}, "warning"},
}

// sarifEscaper keeps a name from becoming a link or a placeholder in a message.
var sarifEscaper = strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// SARIF returns a result for each server that is not allowed. One that is disabled,
// or that the policy only monitors, is a note. Files below dir get relative paths,
// which code scanning needs.
func (r Result) SARIF(version, dir string) SARIF {
	var run sarifRun
	run.Tool.Driver = sarifDriver{"carded", version, sarifRules}
	for _, f := range r.Servers {
		i := slices.IndexFunc(sarifRules, func(rule sarifRule) bool { return rule.ID == cmp.Or(f.WouldBe, f.Outcome) })
		if i < 0 {
			continue
		}
		sentences := []string{fmt.Sprintf("%s: %s.", strings.TrimSpace(f.Name+" "+f.Target), f.Summary())}
		for _, reason := range f.Reasons {
			sentences = append(sentences, reason.Message)
		}
		message := strings.Join(sentences, " ")
		var location sarifLocation
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = fileURI(f.File, dir), max(f.Line, 1)
		result := sarifResult{sarifRules[i].ID, sarifRules[i].level, sarifText{sarifEscaper.Replace(message)}, []sarifLocation{location}}
		if f.Disabled || f.WouldBe != "" {
			result.Level = "note"
		}
		run.Results = append(run.Results, result)
	}
	return SARIF{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

func fileURI(name, dir string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if relative, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(relative) {
		return (&url.URL{Path: filepath.ToSlash(relative)}).String()
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/")}).String()
}
