package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Kind is an object's type.
type Kind string

// The kinds of object that we read and write.
const (
	CommitKind Kind = "commit"
	TreeKind   Kind = "tree"
	BlobKind   Kind = "blob"
)

// Object is an object as git stores it. A missing one has no OID.
type Object struct {
	OID  OID
	Kind Kind
	Size int
	Data []byte
}

// objectReader is a long-lived git cat-file, started on first use.
type objectReader struct {
	common string
	format Format
	// scratch, if set, is the folder that takes new objects in place of the repository's own.
	scratch string
	prefix  []string

	mu  sync.Mutex
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// ReadAll reads many objects, by any name that git understands, in one exchange.
func (r *Repo) ReadAll(names []string) ([]Object, error) {
	return r.objects.ask(r.context(), "contents", names)
}

// Read reads an object that must exist.
func (r *Repo) Read(name OID) ([]byte, error) {
	found, err := r.ReadAll([]string{string(name)})
	if err != nil {
		return nil, err
	}
	if found[0].OID == "" {
		return nil, fmt.Errorf("object %s is missing", name)
	}
	return found[0].Data, nil
}

// Describe is ReadAll without the objects' data.
func (r *Repo) Describe(names ...string) ([]Object, error) {
	return r.objects.ask(r.context(), "info", names)
}

// Resolve returns the object that a name stands for, or the empty OID if there is none.
func (r *Repo) Resolve(name string) (OID, error) {
	found, err := r.Describe(name)
	if err != nil {
		return "", err
	}
	return found[0].OID, nil
}

// TreeOf returns a commit's tree.
func (r *Repo) TreeOf(commit OID) (OID, error) {
	tree, err := r.Resolve(string(commit) + "^{tree}")
	if err == nil && tree == "" {
		err = fmt.Errorf("commit %s is missing", commit)
	}
	return tree, err
}

func (o *objectReader) ask(ctx context.Context, verb string, names []string) (objects []Object, err error) {
	var questions strings.Builder
	for _, name := range names {
		if strings.ContainsAny(name, "\n\x00") {
			return nil, fmt.Errorf("%q cannot name a git object", name)
		}
		questions.WriteString(verb + " " + name + "\n")
	}
	questions.WriteString("flush\n")
	o.mu.Lock()
	defer o.mu.Unlock()
	// The process may have been killed since its last answer.
	for range 3 {
		if objects, err = o.exchange(ctx, questions.String(), len(names), verb == "contents"); err == nil {
			return objects, nil
		}
		o.stop()
	}
	return nil, fmt.Errorf("git cat-file: %w", err)
}

func (o *objectReader) exchange(ctx context.Context, questions string, count int, withData bool) ([]Object, error) {
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return nil, err
		}
	}
	defer watch(ctx, o.cmd.Process)()
	// Under --buffer git answers nothing until it has read "flush", so this cannot deadlock.
	if _, err := io.WriteString(o.in, questions); err != nil {
		return nil, err
	}
	objects := make([]Object, count)
	for i := range objects {
		header, err := o.out.ReadString('\n')
		if err != nil {
			return nil, err
		}
		fields := strings.Fields(header)
		size, err := strconv.Atoi(fields[len(fields)-1])
		if err != nil {
			continue // "missing"
		}
		objects[i] = Object{OID: OID(fields[0]), Kind: Kind(fields[1]), Size: size}
		if withData {
			data := make([]byte, size+1)
			if _, err := io.ReadFull(o.out, data); err != nil {
				return nil, err
			}
			objects[i].Data = data[:size]
		}
	}
	return objects, nil
}

// An answer may take as long as a partial clone's fetch does, unless its context has ended.
const (
	slowAnswer      = 250 * time.Millisecond
	cancelledAnswer = 2 * time.Second
	longestAnswer   = 10 * time.Minute
)

// watch thaws a reader that is slow to answer, in case it was stopped, and in the end kills it.
func watch(ctx context.Context, reader *os.Process) (answered func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(slowAnswer, func() {
		for waited := slowAnswer; waited < longestAnswer && (ctx.Err() == nil || waited < cancelledAnswer); waited += slowAnswer {
			_ = reader.Signal(syscall.SIGCONT)
			select {
			case <-done:
				return
			case <-time.After(slowAnswer):
			}
		}
		_ = reader.Kill()
	})
	return func() {
		timer.Stop()
		close(done)
	}
}

func (o *objectReader) start() error {
	repo := Repo{Dir: o.common, GitDir: o.common, Common: o.common, env: Environ(), objects: o, prefix: o.prefix}
	cmd := repo.command("-c", "core.warnAmbiguousRefs=false", "cat-file", "--batch-command", "--buffer").prepare()
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	o.cmd = cmd
	o.in = in
	o.out = bufio.NewReaderSize(out, 64<<10)
	return nil
}

func (o *objectReader) stop() {
	if o.cmd != nil {
		_ = o.cmd.Process.Kill()
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}

func (o *objectReader) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
}
