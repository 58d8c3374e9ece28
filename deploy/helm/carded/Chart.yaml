apiVersion: v2
name: carded
description: A discovery registry and trust service for MCP servers
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
