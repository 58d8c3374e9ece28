# Only what our GitHub organisation signed.
#
# Replace acme with your organisation, and 1234567 with its numeric id, which
# `gh api orgs/acme --jq .id` prints. The id keeps out whoever takes the name
# after a rename. Try it with `carded policy dry-run` before you set it.

# Everything else is denied, even if an admin has approved it.
require:
  signers:
    - issuer: https://token.actions.githubusercontent.com
      repository: https://github.com/acme/*
      owner_id: 1234567

# A card signed from a release tag needs no review. Anyone who can push such a tag
# in any of the organisation's repositories then approves for you, so protect the
# tags, or delete this section.
auto_approve:
  signers:
    - issuer: https://token.actions.githubusercontent.com
      repository: https://github.com/acme/*
      owner_id: 1234567
      ref: refs/tags/v*
