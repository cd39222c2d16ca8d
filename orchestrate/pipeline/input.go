package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/orchestrate/plan"
	"fanout/refs"
)

// Input says what to read, and how to cut it.
type Input struct {
	// Path is a file, a folder or a glob.
	Path  string
	Split Unit
	// A chunk has Size units, and begins with the last Overlap of the one before.
	Size, Overlap int

	place document.Place
}

// Cut finds the input and works out its chunks. It reads every byte, and writes none.
// A relative path is from the working directory, or failing that from the pipeline's own folder.
func (d *Definition) Cut() ([]Chunk, error) {
	if d.Input.Path == "" {
		return nil, document.At(d.Input.place, errors.New("input has no path; give it one, or pass --input"))
	}
	files, err := d.files(".")
	if len(files) == 0 && err == nil {
		files, err = d.files(filepath.Dir(d.File))
	}
	if len(files) == 0 && err == nil {
		err = fmt.Errorf("%q matches no file", d.Input.Path)
	}
	var chunks []Chunk
	if err == nil {
		chunks, err = d.Input.cut(files, plan.MaxTasks)
	}
	if err == nil && len(chunks) == 0 {
		err = fmt.Errorf("%q matches only empty files", d.Input.Path)
	}
	if errors.Is(err, errTooMany) || err == nil && CountSteps(d.Stages, len(chunks)) > plan.MaxTasks {
		err = errors.New("it makes more than 10,000 steps, the limit for a run; use a larger size, or a smaller input")
	}
	return chunks, document.At(d.Input.place, document.Under("input", err))
}

// files lists the input's files in path order. Hidden ones count only where the path spells them out, as in a shell.
func (d *Definition) files(base string) (files []string, err error) {
	path, err := settings.ExpandHome(d.Input.Path)
	if err != nil {
		return nil, err
	}
	root, glob := path, "**"
	if info, err := os.Stat(inDir(base, path)); err == nil && !info.IsDir() {
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file; save it to one first", path)
		}
		return []string{inDir(base, path)}, nil
	} else if err != nil {
		root, glob = doublestar.SplitPattern(path)
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf("bad pattern %q", d.Input.Path)
	}
	root = inDir(base, root)
	// An earlier result is never input, or each run would read the last one's output.
	var results []string
	for _, stage := range d.Stages {
		if result, err := filepath.Abs(stage.Destination); err == nil && stage.Type == refs.Terminal {
			results = append(results, result)
		}
	}
	err = doublestar.GlobWalk(os.DirFS(root), glob, func(name string, _ fs.DirEntry) error {
		file := filepath.Join(root, name)
		absolute, _ := filepath.Abs(file)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !slices.Contains(results, absolute) {
			files = append(files, file)
		}
		return nil
	}, doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	slices.SortFunc(files, strings.Compare)
	return files, err
}

func inDir(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
