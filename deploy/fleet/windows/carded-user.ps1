# Enrols the user, puts their servers behind the guard, and reports what they have.
# It runs as each user, and can be repeated.
$ErrorActionPreference = 'Stop'
$carded = "$PSScriptRoot\carded.exe"
$key = "$PSScriptRoot\enroll.key"

# Nothing is wrapped for a user without a token, whose guards could start no server.
if (Test-Path $key) { Get-Content $key | & $carded enroll - } else { & $carded whoami }
if ($LASTEXITCODE -ne 0) { exit $LASTEXITCODE }
# 1 means that an entry was left alone, or is not allowed. The output says which.
& $carded wrap
if ($LASTEXITCODE -gt 1) { exit $LASTEXITCODE }
& $carded audit --submit
if ($LASTEXITCODE -gt 1) { exit $LASTEXITCODE }
exit 0
