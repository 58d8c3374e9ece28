package advisories

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	maxFiles = 1_000_000
	// clockGrain is the coarsest that file systems keep times. A file that was written less
	// than this before it was read may change again, and keep its time.
	clockGrain = 2 * time.Second
)

// folder is a folder with all that is below it, or one file. It opens only files that have
// changed since its last reading.
type folder struct {
	root string
	seen map[string]seenFile
}

// seenFile is a file as it was read.
type seenFile struct {
	size, modified int64
	// settled means that the file cannot change without its size or time changing too.
	settled  bool
	problems *Problems
}

// sweep is one reading of a folder.
type sweep struct {
	reading
	before, seen map[string]seenFile
	all          Problems
}

// Read implements [Files].
func (f *folder) Read(ctx context.Context, _ Mark, keep Keep) (Result, error) {
	s := sweep{reading: reading{keep: keep}, before: f.seen, seen: make(map[string]seenFile, len(f.seen))}
	info, err := os.Stat(f.root)
	switch {
	case err != nil:
		return Result{}, unreadable(err)
	case info.IsDir():
		err = s.walk(ctx, f.root)
	case !info.Mode().IsRegular():
		return Result{}, failed(CodeUnreadable, "it is neither a folder nor a file")
	default:
		err = s.visit(ctx, f.root, filepath.Base(f.root), info)
	}
	if err == nil {
		err = s.flush(ctx)
	}
	if err != nil {
		return s.Result, err
	}
	f.seen, s.Problems = s.seen, s.all
	// Where the source is one file, what cannot be said of a record is said of the source.
	if first := s.all.First; !info.IsDir() && s.all.Len() == 1 && first[0].Where == info.Name() && first[0].Code != CodeBadRecord {
		return s.Result, failed(first[0].Code, "%s", first[0].Message)
	}
	return s.Result, nil
}

func (s *sweep) walk(ctx context.Context, root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return unreadable(err)
		case err != nil:
			s.all.add(Problem{CodeUnreadable, name, unreadable(err).Message})
		case name != "." && isHidden(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || isHidden(entry.Name()) || formatOf(name) == unread:
		case len(s.seen) == maxFiles:
			s.all.add(Problem{CodeTooLarge, name, "the folder has more than a million files, and this is the first that is not read"})
			return fs.SkipAll
		default:
			path := filepath.Join(root, name)
			if info, err := os.Stat(path); err != nil { // which follows a link
				s.all.add(Problem{CodeUnreadable, name, unreadable(err).Message})
			} else if info.Mode().IsRegular() {
				return s.visit(ctx, path, name, info)
			}
		}
		return ctx.Err()
	})
}

// visit reads a file unless it is as it was, and counts its problems either way.
func (s *sweep) visit(ctx context.Context, path, name string, info fs.FileInfo) error {
	seen := s.before[name]
	if !seen.settled || seen.size != info.Size() || seen.modified != info.ModTime().UnixNano() {
		seen = seenFile{size: info.Size(), modified: info.ModTime().UnixNano(), settled: time.Since(info.ModTime()).Abs() > clockGrain}
		s.Problems = Problems{}
		err := s.open(ctx, path, name)
		if problem, ok := errors.AsType[*Error](err); ok {
			s.note(name, problem)
			seen.settled = seen.settled && problem.Code != CodeUnreadable // its permissions can be mended
		} else if err != nil {
			return err
		}
		if s.Problems.Len() > 0 {
			seen.problems = new(s.Problems)
		}
	}
	s.seen[name] = seen
	if seen.problems != nil {
		s.all.Join(*seen.problems)
	}
	return nil
}

func (s *sweep) open(ctx context.Context, path, name string) error {
	if formatOf(name) == yamlFormat {
		return errYAML
	}
	file, err := os.Open(path)
	if err != nil {
		return unreadable(err)
	}
	defer file.Close()
	if formatOf(name) == zipFormat {
		return s.zip(ctx, name+"/", file)
	}
	return s.file(ctx, name, file)
}
