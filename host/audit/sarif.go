package audit

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carded-mcp/carded/host/config"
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
	ID      Outcome    `json:"id"`
	Short   sarifText  `json:"shortDescription"`
	Full    sarifText  `json:"fullDescription"`
	Help    sarifText  `json:"help"`
	Default sarifLevel `json:"defaultConfiguration"`
}

type sarifLevel struct {
	Level string `json:"level"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID       Outcome           `json:"ruleId"`
	Level        string            `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Fingerprints sarifFingerprints `json:"partialFingerprints"`
}

// sarifFingerprints has the only one that GitHub reads.
type sarifFingerprints struct {
	Location string `json:"primaryLocationLineHash"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

var sarifRules = []sarifRule{{
	ID: Deny, Default: sarifLevel{"error"},
	Short: sarifText{"The organisation denies this MCP server, or does not know it."},
	Full:  sarifText{"This file gives a host an MCP server that is revoked, forbidden by policy, unknown to the registry, or blocked by the host's own list."},
	Help:  sarifText{"Remove the entry, or correct it as the message says. To ask for a review of an unknown server, run `carded audit --submit`."},
}, {
	ID: Review, Default: sarifLevel{"warning"},
	Short: sarifText{"This MCP server waits for an admin's review."},
	Full:  sarifText{"The registry knows this MCP server, but no approval covers it as this file runs it."},
	Help:  sarifText{"Ask an admin to review the server, or change the entry to what was approved. `carded wrap` puts it behind the guard."},
}, {
	ID: Unknown, Default: sarifLevel{"warning"},
	Short: sarifText{"It cannot be told which MCP server this is."},
	Full:  sarifText{"The file or entry cannot be read, is under an unknown key, or depends on a variable that only the host can fill in."},
	Help:  sarifText{"Write the server's address or command out, under the key where its host keeps servers, and run `carded audit` again."},
}}

// sarifEscaper keeps a name from becoming a link or a placeholder in a message.
var sarifEscaper = strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// SARIF returns a result for each server that is not allowed. One that is disabled,
// or that the policy only monitors, is a note. dir is the working directory.
func (r Result) SARIF(version, dir string) SARIF {
	var run sarifRun
	run.Tool.Driver = sarifDriver{"carded", version, sarifRules}
	seen := map[string]int{}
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
		uri, line := f.uri(dir), max(f.Line, 1)
		location.Physical.Artifact.URI, location.Physical.Region = uri, sarifRegion{line, 1, line, f.lineWidth + 1}
		result := sarifResult{sarifRules[i].ID, sarifRules[i].Default.Level, sarifText{sarifEscaper.Replace(message)}, []sarifLocation{location}, sarifFingerprints{f.fingerprint(uri, seen)}}
		if f.Disabled || f.WouldBe != "" {
			result.Level = "note"
		}
		run.Results = append(run.Results, result)
	}
	return SARIF{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}
}

// fingerprint holds no line, so an alert outlives edits around it, and only what a finding
// may show. seen counts the results that are alike.
func (f Finding) fingerprint(uri string, seen map[string]int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", uri, f.path, f.Target))
	hash := hex.EncodeToString(sum[:8])
	seen[hash]++
	return fmt.Sprintf("%s:%d", hash, seen[hash])
}

// uri is relative to the repository that dir is in, or else that a named file is in, or else
// to a dir that is in none. For any other file it is absolute.
func (f Finding) uri(dir string) string {
	name := f.File
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	// The links on the way to a repository are not in it.
	here := withoutLinks(dir)
	repository := config.Repository(here)
	tops := []string{repository, "", cmp.Or(repository, here)}
	resolved := filepath.Join(withoutLinks(filepath.Dir(name)), filepath.Base(name))
	if f.named {
		tops[1] = config.Repository(resolved)
	}
	for _, top := range tops {
		if relative, err := filepath.Rel(top, resolved); err == nil && filepath.IsLocal(relative) {
			return (&url.URL{Path: filepath.ToSlash(relative)}).String()
		}
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(name), "/")}).String()
}

func withoutLinks(dir string) string {
	resolved, _ := filepath.EvalSymlinks(dir) // else it stays as it is
	return cmp.Or(resolved, dir)
}
