package main

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

const (
	program  = 0o755
	document = 0o644
)

// tree is the files of a tar archive, by path.
type tree map[string]file

type file struct {
	content []byte
	mode    int64
}

// add puts a file, or all that is in a directory, at a path.
func (t tree) add(at, source string, mode int64) error {
	return filepath.WalkDir(source, func(found string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(found) == ".go" {
			return err
		}
		relative, err := filepath.Rel(source, found)
		if err != nil {
			return err
		}
		content, err := os.ReadFile(found)
		t[path.Join(at, filepath.ToSlash(relative))] = file{content, mode}
		return err
	})
}

// tar gives the same bytes for the same files, whenever and by whomever they were made.
func (t tree) tar() ([]byte, error) {
	headers := map[string]*tar.Header{}
	for name, f := range t {
		headers[name] = &tar.Header{Name: name, Mode: f.mode, Size: int64(len(f.content))}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			headers[dir] = &tar.Header{Name: dir + "/", Mode: 0o755, Typeflag: tar.TypeDir}
		}
	}
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name].ModTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
		if err := writer.WriteHeader(headers[name]); err != nil {
			return nil, err
		}
		if _, err := writer.Write(t[name].content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return packed.Bytes(), err
}
