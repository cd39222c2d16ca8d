package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/text"
)

// Workspace holds a run's chunks and results. It is under the git directory, so none of it is ever pushed.
type Workspace struct {
	Home layout.Home
	Run  string
}

// stored describes a chunk in the workspace.
type stored struct {
	Source string `json:"source"`
	Hash   string `json:"hash"`
}

func (w Workspace) path(names ...string) string {
	return w.Home.Run(w.Run, append([]string{"pipeline"}, names...)...)
}

// Output is the file of a step's result.
func (w Workspace) Output(stage, item string) string { return w.path("stages", stage, item+".out") }

func (w Workspace) chunk(item string) string { return w.path("chunks", item) }

// unquotable is a name for a file of the workspace that a command can use without quotes, wherever the repository is.
func (w Workspace) unquotable(file string) string {
	if text.Quote(file) == file {
		return file
	}
	link := w.Home.Runtime("pipeline-" + w.Run)
	_ = os.Symlink(w.path(), link)
	return link + strings.TrimPrefix(file, w.path())
}

func itemID(index int) string { return fmt.Sprintf("%04d", index+1) }

// Store copies the chunks in, so that a later change to the input changes nothing.
func (w Workspace) Store(chunks []Chunk) error {
	if err := disk.MakeDir(w.path("chunks"), 0o700); err != nil {
		return err
	}
	manifest := make([]stored, len(chunks))
	for i, chunk := range chunks {
		hash, err := create(w.chunk(itemID(i)), func(out io.Writer) error { return chunk.writeTo(out) })
		if err := errors.Join(err, os.Chmod(w.chunk(itemID(i)), 0o400)); err != nil {
			return err
		}
		manifest[i] = stored{chunk[0].File, hash}
	}
	return disk.WriteJSON(w.path("chunks.json"), manifest)
}

func (c Chunk) writeTo(out io.Writer) error {
	for _, span := range c {
		file, err := os.Open(span.File)
		if err != nil {
			return err
		}
		_, err = io.CopyN(out, io.NewSectionReader(file, span.From, span.To-span.From), span.To-span.From)
		if err := errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("read %s: %w", span.File, err)
		}
	}
	return nil
}

// create makes a file of what fill writes, and returns its hash.
func create(path string, fill func(io.Writer) error) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = fill(io.MultiWriter(file, sum))
	return hex.EncodeToString(sum.Sum(nil)), errors.Join(err, file.Close())
}

// HashFile is the hash by which the records know a file.
func HashFile(path string) (string, error) {
	sum := sha256.New()
	err := copyFrom(sum, path)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func copyFrom(out io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(out, struct{ io.Reader }{file}, make([]byte, 8<<10))
	return err
}

// Destination is where a terminal's result goes, for a pipeline run from dir.
type Destination struct {
	Home layout.Home
	Path string
}

// receipt holds the hashes of what we have written to a destination, one file to a hash.
func (d Destination) receipt(hash string) string {
	return d.Home.State("destinations", layout.Digest(d.Path)+"-"+hash)
}

// Check refuses a destination that holds anything but an earlier result of ours, unless it is forced.
func (d Destination) Check(force bool) error {
	info, err := os.Stat(d.Path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("the destination %s cannot be a file", d.Path)
	}
	if hash, err := HashFile(d.Path); force || err == nil && disk.Exists(d.receipt(hash)) {
		return nil
	}
	return fmt.Errorf("the destination %s exists, and is not an earlier result of ours; move it, or pass --force to overwrite it", d.Path)
}

func (d Destination) deliver(from result, force bool) error {
	if hash, err := HashFile(d.Path); err != nil || hash != from.hash {
		if err := d.Check(force); err != nil {
			return err
		}
	}
	path := d.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := errors.Join(disk.Write(d.receipt(from.hash), nil), disk.MakeDir(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	if err := copyFrom(draft, from.path); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}
