package indextest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
)

// An Entry of an archive is a file, or with Link a symbolic link.
type Entry struct{ Path, Content, Link string }

// Pack returns a .tgz of the entries, whatever their paths.
func Pack(entries ...Entry) []byte {
	var packed bytes.Buffer
	zipped := Must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	archive := tar.NewWriter(zipped)
	var err error
	for _, entry := range entries {
		header := tar.Header{Name: entry.Path, Mode: 0o755, Size: int64(len(entry.Content)), Linkname: entry.Link}
		if entry.Link != "" {
			header.Typeflag = tar.TypeSymlink
		}
		err = errors.Join(err, archive.WriteHeader(&header))
		Must(archive.Write([]byte(entry.Content)))
	}
	err = errors.Join(err, archive.Close(), zipped.Close())
	return Must(packed.Bytes(), err)
}

// PackFolder returns a .tgz of files in one folder.
func PackFolder(folder string, files map[string]string) []byte {
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, Entry{Path: folder + "/" + name, Content: files[name]})
	}
	return Pack(entries...)
}

// PackZip returns a zip file of files, whatever their paths.
func PackZip(files map[string]string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		Must(Must(archive.Create(name)).Write([]byte(files[name])))
	}
	err := archive.Close()
	return Must(packed.Bytes(), err)
}
