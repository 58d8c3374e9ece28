# Fixes the registry for the machine, and makes the guard compulsory in each host that can
# express that. It runs as SYSTEM, and can be repeated.
param([Parameter(Mandatory)] [string] $Url)
$ErrorActionPreference = 'Stop'
$carded = "$PSScriptRoot\carded.exe"
$key = "$PSScriptRoot\enroll.key"

# SYSTEM has a home of its own, so only this task can enrol it.
if (Test-Path $key) {
	Get-Content $key | & $carded enroll --machine --url $Url -
	if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }
}

# Codex admits only the names that its list has, so it gets those of every user's wrapped entries.
$homes = @(Get-ChildItem "$env:SystemDrive\Users" -Directory | ForEach-Object { '--home', $_.FullName })
$codex = New-Item "$env:ProgramData\OpenAI\Codex" -ItemType Directory -Force

# One host's failure must not leave the others without their lists.
$status = 0
& $carded export claude-code --guarded -o "$env:ProgramFiles\ClaudeCode\managed-settings.json"
$status += $LASTEXITCODE
& $carded export copilot --guarded -o "$env:ProgramFiles\GitHubCopilot\managed-settings.json" # VS Code reads it too
$status += $LASTEXITCODE
& $carded export codex --guarded -o "$codex\requirements.toml" @homes
exit $status + $LASTEXITCODE
