package web

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	v1 "github.com/carded-mcp/carded/api/v1"
	"github.com/carded-mcp/carded/registry/policies"
	"github.com/carded-mcp/carded/trust/policy"
)

type policyData struct {
	Current v1.PolicyVersion
	// Text is in the editor, and Base is the version that was in force when the editing began.
	Text     string
	Base     v1.PolicyVersion
	History  v1.PolicyList
	Mistakes policy.Mistakes
	// DryRun is set once Text has been checked, and only then can it be saved.
	DryRun *v1.DryRun
}

// isOvertaken reports whether someone has changed the policy since the editing began.
func (d policyData) isOvertaken() bool { return d.Base.Version != d.Current.Version }

// textKey names the editor after the version that its text replaces. On Back a browser refills
// fields by name, and so cannot put a draft over a version that its author has not seen.
func textKey(replaces string) string { return "text_" + replaces }

// policyData has what was typed, or else the policy in force.
func (r *request) policyData() (data policyData, err error) {
	if data.History, err = r.Registry.Policies.List(r.ctx, r.actor, r.org, r.page()); err != nil {
		return data, err
	}
	if data.Current, err = r.Registry.Policies.Current(r.ctx, r.actor, r.org); err != nil {
		return data, err
	} else if data.Current.Version == 0 {
		data.Current.Text = "" // so that the editor shows its example
	}
	data.Text, data.Base = strings.ReplaceAll(r.fieldOr(textKey(r.field("replaces")), data.Current.Text), "\r\n", "\n"), data.Current
	// The box that accepts another's change names the version that it was shown.
	if base := cmp.Or(r.field("seen"), r.field("replaces")); base != "" {
		data.Base, err = r.policyVersion(base)
	}
	return data, err
}

func (r *request) policyVersion(number string) (v1.PolicyVersion, error) {
	version, err := strconv.ParseUint(number, 10, 30)
	if err != nil {
		return v1.PolicyVersion{}, invalid("a version of the policy is a number")
	}
	return r.Registry.Policies.Version(r.ctx, r.actor, r.org, int(version))
}

func policyForm(r *request) error {
	data, err := r.policyData()
	if err != nil {
		return err
	}
	if number := r.query("version"); number != "" && !r.form().Has("replaces") {
		earlier, err := r.policyVersion(number)
		if err != nil {
			return err
		}
		data.Text = earlier.Text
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
	status := http.StatusOK
	switch {
	case r.field("action") != "save":
	case r.field("checked") != hashOf(data.Text):
		r.outcome = alert("Nothing was saved, because the text changed after its dry run. Here is the new one.")
	case data.isOvertaken():
		status, r.outcome = http.StatusConflict, alert("Nothing was saved, because someone has changed the policy since you began.")
	default:
		change := policies.Change{Text: []byte(data.Text), Note: r.field("note"), Replaces: &data.Base.Version}
		if _, err := r.Registry.Policies.Set(r.ctx, r.actor, r.org, change); err != nil {
			return err
		}
		return r.redirect(withQuery(r.at("/policy"), noticeKey, "policy"))
	}

	r.repeatable = true
	run, err := r.Registry.Policies.DryRun(r.ctx, r.actor, r.org, []byte(data.Text), r.field("action") == "all")
	if mistakes, ok := errors.AsType[policy.Mistakes](err); ok {
		data.Mistakes = mistakes
		return r.showWith(http.StatusBadRequest, policyPage(r, data))
	} else if err != nil {
		return err
	}
	data.DryRun = &run
	return r.showWith(status, policyPage(r, data))
}

func dryRunTone(run v1.DryRun) tone {
	if run.Changed > 0 || run.ModeChange() != "" {
		return caution
	}
	return good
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
