package sigstoretest

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"strconv"
	"strings"
)

// GitHubIssuer is the OIDC issuer of GitHub Actions.
const GitHubIssuer = "https://token.actions.githubusercontent.com"

// An Identity is what a certificate says about its holder. A person needs only
// Issuer and Subject. Empty fields are left out of the certificate.
type Identity struct {
	Issuer string
	// Subject is a URL or an email address.
	Subject string
	// Repository is the URL of the repository that the workflow ran in.
	Repository   string
	RepositoryID string
	OwnerID      string
	// Workflow is the URL of the workflow file. The certificate adds "@" and Ref.
	Workflow string
	Ref      string
	Commit   string
}

// GitHubWorkflow returns the identity of release.yml running in a repository
// such as "acme/issues" at a ref such as "refs/tags/v1.0.0". The numeric ids
// follow from the names; change them to stand for a re-created repository.
func GitHubWorkflow(repository, ref string) Identity {
	owner, _, _ := strings.Cut(repository, "/")
	url := "https://github.com/" + repository
	workflow := url + "/.github/workflows/release.yml"
	commit := sha256.Sum256([]byte(repository + "@" + ref))
	return Identity{
		Issuer:       GitHubIssuer,
		Subject:      workflow + "@" + ref,
		Repository:   url,
		RepositoryID: numericID(repository),
		OwnerID:      numericID(owner),
		Workflow:     workflow,
		Ref:          ref,
		Commit:       hex.EncodeToString(commit[:20]),
	}
}

func numericID(name string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 10)
}
