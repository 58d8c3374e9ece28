package launch_test

import (
	"strings"
	"testing"

	"github.com/carded-mcp/carded/launch"
)

const uuid = "3f9c2b7e-81d4-4a6b-9e05-c7d2a48f61b3"

// secrets maps a command to what it becomes. RANDOM stands for a generated token.
var secrets = map[string]string{
	"npx p --api-key ctx7sk-" + uuid:                          "npx p --api-key {api-key}",
	"npx p ctx7sk-1234 ctx7sk-12345678":                       "npx p ctx7sk-1234 {secret}",
	"npx p start RANDOM ghp_RANDOM " + uuid:                   "npx p start {secret} {secret} {secret}",
	"npx p --x sk-proj-RANDOM --y=RANDOM":                     "npx p --x {x} --y={y}",
	"npx p --password 'a b' --accessToken=pw --key abc":       "npx p --password {password} --accessToken={accessToken} --key {key}",
	"npx p --token " + commit + " --secret -RANDOM":           "npx p --token {token} --secret {secret}",
	"npx p --password 'pa$WORD' --db-pass 'a{b}'":             "npx p --password {password} --db-pass {db-pass}",
	"env DB_PASSWORD=pw docker run -e A_KEY=k --env=PAT=p p":  "env DB_PASSWORD={DB_PASSWORD} docker run -e A_KEY={A_KEY} --env=PAT={PAT} p",
	"docker run -eTOKEN=t p":                                  "docker run -eTOKEN={eTOKEN} p",
	"java -Ddb.password=pw -jar x.jar":                        "java -Ddb.password={Ddb-password} -jar x.jar",
	"npx p postgres://me:p@ss@db.example/a?sslmode=require":   "npx p postgres://me:{password}@db.example/a?sslmode=require",
	"npx p 'https://a.example/s/RANDOM/mcp?token=t&n=1'":      "npx p 'https://a.example/s/{secret}/mcp?token={token}&n=1'",
	"uvx git+https://RANDOM@github.com/a/b":                   "uvx git+https://{secret}@github.com/a/b",
	"npx p 'Server=a;Password=pw;User Id=b'":                  "npx p 'Server=a;Password={Password};User Id=b'",
	"npx p -H 'Authorization: Bearer t' --header x-api-key:k": "npx p -H 'Authorization: Bearer {Authorization}' --header x-api-key:{x-api-key}",
	"mcp-proxy --headers X-Token t":                           "mcp-proxy --headers X-Token {X-Token}",
	`npx p '{"apiKey": "k\"k", "mode": "a"}'`:                 `npx p '{"apiKey": "{apiKey}", "mode": "a"}'`,
	`npx p '"{\"perplexityApiKey\":\"k\"}"'`:                  `npx p '"{\"perplexityApiKey\":\"{perplexityApiKey}\"}"'`,
	`docker run -e 'HEADERS={"Authorization":"Bearer t"}' p`:  `docker run -e 'HEADERS={"Authorization":"Bearer {Authorization}"}' p`,
	"npx p eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZSJ9.RANDOM":  "npx p {secret}",
	"npx p '-----BEGIN PRIVATE KEY-----\nRANDOM'":             "npx p {private-key}",
	`sh -c 'TOKEN="a b" npx p --key k'`:                       `sh -c 'TOKEN="{TOKEN}" npx p --key {key}'`,
	`bash -lc 'export A_TOKEN=t; a --token; b --key "k"'`:     `bash -lc 'export A_TOKEN={A_TOKEN}; a --token; b --key "{key}"'`,
	"cmd /c 'npx p --key k'":                                  "cmd /c 'npx p --key {key}'",
	"npx gateway --run 'npx p --key k'":                       "npx gateway --run 'npx p --key {key}'",
}

func TestSecretsBecomePlaceholdersThatAllowThem(t *testing.T) {
	for line, want := range secrets {
		c := command(strings.ReplaceAll(line, "RANDOM", random))
		check(t, line, launch.Redact(c), command(want))
		check(t, line+" has a secret", launch.HasSecret(c), true)
		check(t, want+" has a secret", launch.HasSecret(command(want)), false)
	}
	c := command("npx p --api-key ctx7sk-" + uuid + " postgres://me:pw@db.example")
	check(t, "match", miss(must(launch.NewRule(launch.Redact(c), launch.Terms{})), new(launch.Read(c))), "")
}

func TestHostVariablesBecomePlaceholdersAndAreNoSecrets(t *testing.T) {
	for line, want := range map[string]string{
		"npx p '${workspaceFolder}/a' '${env:HOME}' '${A:-${B}}' '${/}'": "npx p {workspaceFolder}/a {HOME} {A} {variable}",
		"npx p --key '${input:api-key}' --token '$TOKEN' '{env:B}'":      "npx p --key {api-key} --token {TOKEN} {B}",
		"npx p %APPDATA% https://a.example/%C3%A9%ABc%20":                "npx p {APPDATA} https://a.example/%C3%A9%ABc%20",
		"npx p -H 'Authorization: Bearer ${T}'":                          "npx p -H 'Authorization: Bearer {T}'",
		"sh -c 'acme --token $TOKEN ${HOME}'":                            "sh -c 'acme --token $TOKEN ${HOME}'",
		"cmd /c acme %APPDATA%":                                          "cmd /c acme %APPDATA%",
	} {
		check(t, line, launch.Redact(command(line)), command(want))
		check(t, line+" has a secret", launch.HasSecret(command(line)), false)
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	for _, line := range []string{
		"npx p --max-tokens 100 --max-token 100 --auth-mode none --auth oauth --key-file /a/key.pem --ssh-key ~/.ssh/id --sort-key name",
		"npx p --no-token /data --use-token serve --token --debug --token-url https://a.example/token --credentials ./a.json",
		"npx p@1.2.3-20250101.abc1234 2025.11.25 " + commit + " " + digest + " --tenant-id " + uuid + " --project-ref " + random,
		"npx p sk-learn-compatible-estimators npm_config_cache /tmp/" + random + "/x claude-3-5-sonnet-20241022 MyProject2025Reports",
		"npx p 'https://a.example/a?read_only=true&project_id=" + uuid + "' 'use the token wisely' 'a$b'",
		"docker run -e API_KEY -e READ_ONLY=true -v token:/data -v secret:data acme/secret:latest",
		"docker run p@" + digest,
		"npx sk-" + strings.ToLower(random),
		"npx --auth p@1.2.3",
		"uvx --from git+https://github.com/a/b@" + commit + " b",
		"/nix/store/" + strings.ToLower(random) + "-acme/bin/acme",
	} {
		check(t, line, launch.Redact(command(line)), command(line))
	}
}
