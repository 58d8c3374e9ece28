# The core of a decision, without signatures, templates, packages or policies.
package carded

default decision := {"decision": "deny", "reasons": [{"code": "unknown"}]}

server := data.servers[input.url]

decision := {"decision": "deny", "reasons": [{"code": "revoked"}]} if {
	data.revoked[input.url]
} else := {"decision": "allow", "reasons": [{"code": "approved"}], "server_id": server.id, "digest": server.digest, "allowed_tools": server.tools} if {
	server.approved == server.digest
	time.now_ns() - server.seen_at < 24 * 3600e9
} else := {"decision": "review", "reasons": [{"code": "not_approved"}], "server_id": server.id, "digest": server.digest} if {
	server
}
