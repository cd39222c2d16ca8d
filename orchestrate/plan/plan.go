// Package plan reads what a user asks for, as plan files or bare prompts, and
// turns it into valid task specs. It creates nothing.
package plan

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"fanout/internal/settings"
	"fanout/internal/settings/document"
	"fanout/internal/text"
)

// The limits of one run.
const (
	MaxSize   = document.MaxSize
	MaxTasks  = 10_000
	MaxPrompt = 1 << 20
)

var errTooMany = errors.New("more than 10,000 tasks, the limit for a run; split the plan")

// Plan is what the arguments of one run ask for.
type Plan struct {
	// Settings are those at the top of its files.
	Settings settings.Layer
	Tasks    []Task
	// hasFile says that not all of it came from bare prompts.
	hasFile bool
}

// Read reads the arguments of a run. Each is a plan file, "-" for a plan on stdin, or one task's prompt.
func Read(args []string, stdin io.Reader) (*Plan, error) {
	p := new(Plan)
	for i, arg := range args {
		var err error
		switch info, statErr := os.Stat(arg); {
		case arg == "-" && stdin == nil:
			err = errors.New(`there is no standard input left for "-" to read`)
		case arg == "-":
			err, stdin = p.read("stdin", "", stdin), nil
		case statErr == nil && info.IsDir():
			err = fmt.Errorf("%q is a directory; name a plan file, or say in a sentence what to do", arg)
		case statErr == nil || looksLikePlanName(arg):
			err = p.readFile(arg)
		default:
			err = p.addPrompt(document.Place{File: fmt.Sprintf("argument %d", i+1)}, arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// looksLikePlanName keeps a mistyped file name from being handed to an agent as a prompt.
func looksLikePlanName(arg string) bool {
	const longestName = 255
	dir, name := filepath.Split(arg)
	if formatOf(name) == unknown || len(name) > longestName || strings.ContainsFunc(name, unicode.IsSpace) {
		return false
	}
	if !strings.ContainsFunc(dir, unicode.IsSpace) {
		return true
	}
	// Either a folder with a space in its name, or a sentence that ends in a path.
	_, err := os.Stat(dir)
	return err == nil
}

func (p *Plan) readFile(name string) error {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no such plan file: %q%s", name, text.Suggest(name, neighbours(name)))
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return p.read(name, filepath.Dir(name), file)
}

// neighbours lists the files in name's folder, as far as it can be read.
func neighbours(name string) []string {
	dir, _ := filepath.Split(name)
	entries, _ := os.ReadDir(filepath.Dir(name))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = dir + entry.Name()
	}
	return names
}

// read adds one plan, whose attachments are first looked for in dir.
func (p *Plan) read(name, dir string, r io.Reader) error {
	place := document.Place{File: name}
	source, err := document.ReadText(name, r)
	if err != nil {
		return err
	}
	p.hasFile = true
	var part Plan
	if err := part.parse(name, source); err != nil {
		return document.At(place, err)
	}
	for _, task := range part.Tasks {
		task.dir = dir
		if err := p.add(task); err != nil {
			return document.At(place, err)
		}
	}
	return document.At(place, p.Settings.Join(part.Settings))
}

// Add adds a task that another kind of file asks for, with those of the keys that have a value.
func (p *Plan) Add(place document.Place, keys map[string]string) error {
	table := document.Table{Place: place}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if keys[key] != "" {
			table.Fields = append(table.Fields, document.Field{Place: place, Name: key, Value: keys[key]})
		}
	}
	task := Task{Place: place, Number: len(p.Tasks) + 1}
	if err := task.decode(table); err != nil {
		return task.fault(err)
	}
	return p.add(task)
}

func (p *Plan) addPrompt(place document.Place, prompt string) error {
	task := Task{Place: place}
	if err := task.decode(prompt); err != nil {
		return task.fault(err)
	}
	return p.add(task)
}

func (p *Plan) add(task Task) error {
	if len(p.Tasks) == MaxTasks {
		return errTooMany
	}
	p.Tasks = append(p.Tasks, task)
	return nil
}
