package index

import (
	"time"

	"github.com/carded-mcp/carded/card"
)

// docs/operators/limits.md states these.
const (
	// maxDocumentBytes bounds a package's document, which is streamed.
	maxDocumentBytes = 64 << 20
	// maxValueBytes bounds what is held at once: one value of a document, or one file of an archive.
	maxValueBytes = 4 << 20
	// maxListed bounds a package's versions, tags or files.
	maxListed = 50_000
	// maxVersionBytes is npm's own limit on a version, and serves for tags and files' names.
	maxVersionBytes = 256
	maxURLBytes     = 2048
	// maxNoticeBytes is how much of a deprecation is kept.
	maxNoticeBytes = 300

	maxArchiveBytes  = 256 << 20
	maxUnpackedBytes = 1 << 30
	// maxWheelBytes bounds a zip file, which has to be held whole.
	maxWheelBytes = 64 << 20
	// maxParsedBytes bounds the files that are parsed for one release.
	maxParsedBytes = 32 << 20
	maxPathBytes   = 4096
	maxEntries     = 200_000

	// maxFacts bounds each of a release's files, programs, scripts and dependencies.
	maxFacts = 1000
	// maxRequirements bounds the lines of dependencies, which may name one package many times.
	maxRequirements = 10_000
	// maxFactBytes bounds their text together.
	maxFactBytes = 1 << 20

	documentTimeout = time.Minute
	archiveTimeout  = 2 * time.Minute

	// releaseTimeout bounds all the requests for one release.
	releaseTimeout = 5 * time.Minute

	// parallelRequests is how many one release may have in flight.
	parallelRequests = 6
)

// checkSize refuses a release that is too large to keep. Cutting it short could hide a script.
func checkSize(r card.Release) error {
	size := 0
	for _, program := range r.Programs {
		size += len(program)
	}
	for hook, command := range r.Scripts {
		size += len(hook) + len(command)
	}
	for _, dependency := range r.Dependencies {
		size += len(dependency.Name) + len(dependency.Range)
	}
	if size > maxFactBytes || max(len(r.Programs), len(r.Scripts), len(r.Dependencies)) > maxFacts {
		return tooManyFacts()
	}
	return nil
}

func tooManyFacts() *Error {
	return problemf(card.ProblemTooLarge, "the release has more than %d files, programs, install scripts or dependencies, or over %d bytes of them", maxFacts, maxFactBytes)
}

func valueTooLarge() *Error {
	return problemf(card.ProblemTooLarge, "the package's document has a value of over %d bytes", maxValueBytes)
}

func listsTooMany() *Error {
	return problemf(card.ProblemTooLarge, "the package has more than %d versions, tags or files", maxListed)
}
