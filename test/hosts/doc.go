// Package hosts tests enrolment, wrapping and the exports with the real Claude Code, Codex,
// Gemini CLI and Copilot CLI, at the versions that .ci/install pins. They run with a cleared
// environment, a throwaway home and /etc, and no network but loopback.
package hosts
