# Signs an MCP server card, publishes the site on GitHub Pages, and has a carded
# registry read it. Copy this file to .github/workflows/ and keep its name from
# then on: the name is part of the signer, and a new signer needs a new approval.
#
# In the repository's settings:
#
#   Pages      Source: GitHub Actions. /.well-known/ must be at the top of a
#              domain, so a project site needs a custom domain.
#   Variables  CARDED_SOURCE     the Git URL of carded
#              CARDED_COMMIT     the full hash of the commit to build
#              CARDED_URL        the registry; without it, no recrawl is asked for
#              CARDED_ORIGIN_ID  the id of your origin there
#   Secrets    CARDED_TOKEN      your publisher token
#
# Signing puts the names of this repository and workflow in a public log for
# good, even if the repository is private.
name: Sign and publish the server card

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

concurrency:
  group: pages

env:
  SITE: site # the web root
  CARD: .well-known/mcp/server-card.json # below the web root

jobs:
  sign:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      # Every step of this job can sign as you. Build the site in another job,
      # and consider pinning these actions to commits that you have reviewed.
      id-token: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false # what signs is built from source, not from another run's cache

      - name: Install carded
        env:
          CARDED_SOURCE: ${{ vars.CARDED_SOURCE }}
          CARDED_COMMIT: ${{ vars.CARDED_COMMIT }}
        run: |
          git clone --quiet --no-checkout "${CARDED_SOURCE:?set this repository variable}" "$RUNNER_TEMP/carded"
          cd "$RUNNER_TEMP/carded"
          git checkout --quiet "${CARDED_COMMIT:?set this repository variable}"
          go install ./cmd/carded

      # Nothing may change the card after this step.
      - name: Sign the card
        run: carded sign "$SITE/$CARD"

      - uses: actions/upload-pages-artifact@v5
        with:
          path: ${{ env.SITE }}
          include-hidden-files: true # or .well-known is silently left out

  publish:
    needs: sign
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write # Pages checks where the deployment comes from
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5

  recrawl:
    needs: publish
    if: vars.CARDED_URL != ''
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - name: Ask the registry to read the new card
        env:
          CARDED_URL: ${{ vars.CARDED_URL }}
          CARDED_ORIGIN_ID: ${{ vars.CARDED_ORIGIN_ID }}
          CARDED_TOKEN: ${{ secrets.CARDED_TOKEN }}
        run: |
          curl -X POST "${CARDED_URL%/}/v1/origins/${CARDED_ORIGIN_ID:?set this repository variable}/crawl" \
            --header "Authorization: Bearer ${CARDED_TOKEN:?set this repository secret}" \
            --silent --show-error --fail-with-body --retry 3
