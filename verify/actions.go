package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"
)

// actionsTimeout bounds the one request to the runner's token service.
const actionsTimeout = 30 * time.Second

// ErrNotInActions is the error of [ActionsToken] outside GitHub Actions.
var ErrNotInActions = errors.New("not running in GitHub Actions")

// ActionsToken returns the identity of the GitHub Actions workflow that this
// process runs in, from the service that the environment names.
func ActionsToken(ctx context.Context) (Token, error) {
	service, credential := os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"), os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
	switch {
	case service != "" && credential != "":
		token, err := requestActionsToken(ctx, service, credential)
		if err != nil {
			return Token{}, fmt.Errorf("get an identity token from GitHub Actions: %w", err)
		}
		return token, nil
	case os.Getenv("GITHUB_ACTIONS") == "true":
		return Token{}, errors.New(`this GitHub Actions job may not ask for an identity token: add "id-token: write" to its permissions (a pull request from a fork never gets it)`)
	default:
		return Token{}, ErrNotInActions
	}
}

// requestActionsToken quotes nothing of the answer, which may hold either secret.
func requestActionsToken(ctx context.Context, service, credential string) (Token, error) {
	if err := checkConfidential(service); err != nil {
		return Token{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, actionsTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, service, nil)
	if err != nil {
		return Token{}, err
	}
	query := req.URL.Query()
	query.Set("audience", Audience)
	req.URL.RawQuery = query.Encode()
	req.Header.Set("Authorization", "Bearer "+credential)

	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return Token{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return Token{}, fmt.Errorf("the service answered with status %d", resp.StatusCode)
	}
	var answer struct {
		Value string `json:"value"`
	}
	if json.UnmarshalRead(io.LimitReader(resp.Body, maxAnswerSize), &answer, lenient) != nil {
		return Token{}, errors.New("the service's answer holds no token")
	}
	return ParseToken(answer.Value)
}
