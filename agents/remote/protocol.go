// Package remote runs attempts on other hosts.
//
// At home, a proxy stands where the supervisor would, with the same files and socket, so nothing else
// need know. On the host, this same program takes the commits that it lacks, and starts an ordinary
// supervisor, which outlives the link. The two talk over one program's stdio, on multiplexed streams.
package remote

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/wire"
	"fanout/refs"
)

// The hidden commands that run on a host.
const (
	// ServeCommand serves one link on its stdio, or with an argument passes it to the job of that name.
	ServeCommand = "__host"
	// HoldCommand is a Slurm job: it serves the links that are passed to it.
	HoldCommand = "__hold"
)

// Version is this build's. Orders and states are not a stable format, so both ends must be the same.
var Version string

// greeting starts the line with which a host answers. A login script may print anything before it.
const greeting = "git-fanout host "

// maxNoise is how much of that we read.
const maxNoise = 64 << 10

// errMismatch is a host that has another build.
var errMismatch = errors.New("version mismatch")

func readGreeting(from *bufio.Reader) error {
	for read := 0; read < maxNoise; {
		line, err := from.ReadSlice('\n')
		read += len(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		if _, version, found := strings.Cut(string(line), greeting); found && err == nil {
			version = strings.TrimSpace(version)
			if version != Version {
				return fmt.Errorf("%w: it has git-fanout %s, and this is %s", errMismatch, version, Version)
			}
			return nil
		}
	}
	return errors.New("it printed much, and no greeting of ours")
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.KeepAliveInterval = 15 * time.Second
	config.ConnectionWriteTimeout = 30 * time.Second
	config.MaxStreamWindowSize, config.StreamCloseTimeout = 4<<20, 0
	return config
}

// op is what a stream is for. It opens with a request.
type op string

const (
	// opStart is answered with what the host has, takes a pack of the rest, and is answered again once the attempt has begun.
	opStart op = "start"
	// opFollow carries news from the host, and wishes to it, until the attempt has ended.
	opFollow op = "follow"
	// opSocket joins the stream to the supervisor's socket.
	opSocket op = "socket"
	// opCollect is answered with the final state and a pack, and opFiles with a tar of the attempt's files.
	opCollect op = "collect"
	opFiles   op = "files"
	// opForget says that all has arrived.
	opForget op = "forget"
	// opMissing is answered with those of some programs that are not installed.
	opMissing op = "missing"
)

type request struct {
	Op op `json:"op"`
	// Dir and Name say which repository on the host.
	Dir      string       `json:"dir"`
	Name     string       `json:"name"`
	Order    agents.Order `json:"order"`
	Env      []string     `json:"env,omitempty"`
	Start    *start       `json:"start,omitempty"`
	Target   git.OID      `json:"target,omitempty"`
	Programs []string     `json:"programs,omitempty"`
}

// start is what an attempt needs on a host besides its order and its commits.
type start struct {
	Tip      git.OID           `json:"tip"`
	Shallow  []byte            `json:"shallow,omitempty"`
	Evidence []byte            `json:"evidence,omitempty"`
	Inbox    []byte            `json:"inbox,omitempty"`
	Attached map[string][]byte `json:"attached,omitempty"`
}

type reply struct {
	Error string `json:"error,omitempty"`
	// Begun says that the attempt is there already, and Lost that one which should be is not.
	Begun bool      `json:"begun,omitempty"`
	Lost  bool      `json:"lost,omitempty"`
	Has   []git.OID `json:"has,omitempty"`

	Missing []string `json:"missing,omitempty"`

	State *agents.State `json:"state,omitempty"`
	Lines []quest.Line  `json:"lines,omitempty"`
	// Rescued are the commits that were saved on the host.
	Rescued []git.OID `json:"rescued,omitempty"`
}

// update is what home has for a running attempt.
type update struct {
	Control agents.Wishes `json:"control"`
	Lines   []quest.Line  `json:"lines,omitempty"`
}

// refusal is the host's own error, which a retry would not fix.
type refusal string

func (r refusal) Error() string { return string(r) }

func receive(conn *wire.Conn) (answer reply, err error) {
	if err = conn.Receive(&answer); err == nil && answer.Error != "" {
		err = refusal(answer.Error)
	}
	return answer, err
}

// relay passes a task's lines into a quest log, each once, however often a link drops.
type relay struct {
	log  quest.Log
	task refs.Key
	read int64
	seen map[string]bool
}

func newRelay(order agents.Order) *relay {
	return &relay{log: quest.Log{Home: order.Gem}, task: order.Key, read: order.QuestOffset, seen: map[string]bool{}}
}

func (r *relay) isNew(line quest.Line) bool {
	identity, _ := json.Marshal(line)
	known := r.seen[string(identity)]
	r.seen[string(identity)] = true
	return !known
}

// outgoing returns the task's lines that have not been passed either way.
func (r *relay) outgoing() (lines []quest.Line, err error) {
	r.read, err = r.log.Read(r.read, func(line quest.Line) {
		if line.From(r.task) && r.isNew(line) {
			lines = append(lines, line)
		}
	})
	return lines, err
}

func (r *relay) incoming(lines []quest.Line) error {
	for _, line := range lines {
		if line.From(r.task) && r.isNew(line) {
			if err := quest.Append(r.log.Home.Quest(), line); err != nil && !fault.IsInput(err) {
				return err
			}
		}
	}
	return nil
}

// splice joins two connections until either ends.
func splice(a, b io.ReadWriter) {
	ended := make(chan struct{}, 2)
	go func() { _, _ = io.Copy(a, b); ended <- struct{}{} }()
	go func() { _, _ = io.Copy(b, a); ended <- struct{}{} }()
	<-ended
}
