# Nothing that can write, as far as a server's description shows.
#
# Hints, tool names and scopes are the server's own claims, and nothing checks them.
# A server that lies passes. This policy catches honest servers that can write; to
# stop the others, give them credentials that can only read.
#
# A server that shows its tools only after sign-in stays in review until a host
# has reported them and an admin has approved the report.

require:
  forbid_scopes: ["*write*", "*admin*", "*delete*", "*manage*"]

rules:
  # A tool without the hint counts as one that writes, as the protocol says.
  - deny: server.tools.exists(t, !t.annotations.readOnlyHint)
    message: Every tool must be marked read-only.

  - deny: >-
      server.tools.exists(t, t.name.matches(
        "(^|[_./-])(?i:create|update|delete|remove|write|send|execute)($|[A-Z_./-])"))
    message: A tool's name says that it writes.
