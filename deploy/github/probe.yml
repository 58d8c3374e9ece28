# Probes the candidates that wait in a carded registry. Copy this file to
# .github/workflows/ in a private repository: its log names your packages.
#
# In the repository's settings:
#
#   Variables  CARDED_SOURCE  the Git URL of carded
#              CARDED_COMMIT  the full hash of the commit to build
#              CARDED_URL     the registry, which the runner must be able to reach
#   Secrets    CARDED_TOKEN   from `carded tokens create ci --role probe`
name: Probe packages

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: probe

jobs:
  probe:
    runs-on: ubuntu-latest
    timeout-minutes: 55
    steps:
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false # nothing passes from one run to the next

      - name: Install carded
        env:
          CARDED_SOURCE: ${{ vars.CARDED_SOURCE }}
          CARDED_COMMIT: ${{ vars.CARDED_COMMIT }}
        run: |
          git clone --quiet --no-checkout "${CARDED_SOURCE:?set this repository variable}" "$RUNNER_TEMP/carded"
          cd "$RUNNER_TEMP/carded"
          git checkout --quiet "${CARDED_COMMIT:?set this repository variable}"
          go install ./cmd/carded

      # Ubuntu lets no ordinary user make namespaces by default. The runner is thrown away.
      - name: Install bubblewrap
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0

      # Status 1 means that a package failed its probe, which its review shows. The runner
      # is told to take no commands from the output, which repeats the packages' words.
      - name: Probe
        env:
          CARDED_URL: ${{ vars.CARDED_URL }}
          CARDED_TOKEN: ${{ secrets.CARDED_TOKEN }}
        run: |
          echo "::stop-commands::$(cat /proc/sys/kernel/random/uuid)"
          carded probe --pending || [ $? -eq 1 ]
