package supervisor

import (
	"io"
	"slices"
	"strings"
	"sync"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/text"
)

const screenLines = 40

// feed passes all that the worker shows to its transcript and to whoever is attached.
type feed struct {
	transcript io.Writer

	mu       sync.Mutex
	tail     disk.Tail
	watchers map[chan []byte]bool

	// calls holds the heading of each call that has yet to return, and lastCall is the one whose heading was the last thing shown.
	calls    map[string]string
	lastCall string
}

func newFeed(transcript io.Writer) *feed {
	return &feed{transcript: transcript, tail: disk.Tail{Limit: agents.EvidenceSize}, watchers: map[chan []byte]bool{}, calls: map[string]string{}}
}

func (f *feed) Write(output []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, _ = f.tail.Write(output)
	for watcher := range f.watchers {
		// A watcher that cannot keep up misses output rather than holding up the worker.
		select {
		case watcher <- slices.Clone(output):
		default:
		}
	}
	return f.transcript.Write(output)
}

// recent is the end of the output, as plain text.
func (f *feed) recent() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return agents.Plain(f.tail.Bytes())
}

func (f *feed) lastLines() string {
	lines := strings.Split(strings.TrimRight(f.recent(), "\n"), "\n")
	return strings.Join(text.Last(lines, screenLines), "\n")
}

// attach returns the output from now on, until detach.
func (f *feed) attach() chan []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	watcher := make(chan []byte, 256)
	f.watchers[watcher] = true
	return watcher
}

func (f *feed) detach(watcher chan []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watchers[watcher] {
		delete(f.watchers, watcher)
		close(watcher)
	}
}

func (f *feed) detachAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for watcher := range f.watchers {
		close(watcher)
	}
	clear(f.watchers)
}
