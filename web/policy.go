package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/paging"
	"github.com/carded-mcp/carded/registry/policies"
	"github.com/carded-mcp/carded/trust/policy"
)

type policyData struct {
	// Text is in the editor, and Replaces is the version that it started from.
	Text     string
	Replaces int
	History  []v1.PolicyVersion
	Mistakes policy.Mistakes
	// DryRun is set once Text has been checked, and only then can it be saved.
	DryRun *v1.DryRun
	Alert  string
}

func (r *request) policyData() (data policyData, err error) {
	list, err := r.Registry.Policies.List(r.ctx, r.actor, r.org, paging.Page{Limit: pageSize})
	data.History = list.Policies
	if len(list.Policies) > 0 {
		data.Text, data.Replaces = list.Policies[0].Text, list.Policies[0].Version
	}
	return data, err
}

func policyForm(r *request) error {
	data, err := r.policyData()
	if err != nil {
		return err
	}
	for _, earlier := range data.History {
		if strconv.Itoa(earlier.Version) == r.query("version") {
			data.Text = earlier.Text
		}
	}
	return r.show(policyPage(r, data))
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// changePolicy saves a draft only if it is the very text whose dry run was shown.
func changePolicy(r *request) error {
	data, err := r.policyData()
	if err != nil {
		return err
	}
	data.Text = strings.ReplaceAll(r.form().Get("text"), "\r\n", "\n")
	replaces, _ := strconv.Atoi(r.field("replaces")) // a damaged one is refused as out of date
	if r.field("action") == "save" && r.field("checked") == hashOf(data.Text) {
		_, err := r.Registry.Policies.Set(r.ctx, r.actor, r.org, policies.Change{Text: []byte(data.Text), Note: r.field("note"), Replaces: &replaces})
		refusal, ok := mistake(err)
		if err == nil {
			return r.done("/policy", "policy")
		} else if !ok {
			return err
		}
		data.Alert = "Nothing was saved. " + capitalised(refusal.Message)
	} else {
		data.Replaces = replaces
		if r.field("action") == "save" {
			data.Alert = "Nothing was saved, because the text changed after its dry run. Here is the new one."
		}
	}

	run, err := r.Registry.Policies.DryRun(r.ctx, r.actor, r.org, []byte(data.Text))
	if mistakes, ok := errors.AsType[policy.Mistakes](err); ok {
		data.Mistakes = mistakes
		return r.showWith(http.StatusBadRequest, policyPage(r, data))
	} else if err != nil {
		return err
	}
	data.DryRun = &run
	return r.show(policyPage(r, data))
}

// lineOf returns the line of a draft that a mistake is on.
func lineOf(text string, mistake policy.Mistake) string {
	if lines := strings.Split(text, "\n"); 0 < mistake.Line && mistake.Line <= len(lines) {
		return lines[mistake.Line-1]
	}
	return ""
}

const examplePolicy = `# Every key is optional. For example:
#
# mode: monitor
# require:
#   transports: [streamable-http]
#   forbid_scopes: ["admin:*"]
# rules:
#   - deny: server.tools.exists(t, t.name.startsWith("delete_"))
#     message: No delete tools.`
