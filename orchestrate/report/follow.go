package report

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/orchestrate/project"
	"fanout/orchestrate/schedule"
	"fanout/refs"
)

const (
	// followPause is the time between two looks at the logs, each a few calls of stat.
	followPause = 100 * time.Millisecond
	// longestLine is how much of a line is held back while its end has not come.
	longestLine = 1 << 20
)

// FollowLog asks for what a Log with Messages gives, and then for all that comes, until the task comes to rest.
// With no task it follows the quest log, until all current tasks do.
type FollowLog struct {
	Task string
	// See is given each piece. An error of its own ends the following.
	See func(LogPiece) error
	// Note is given what the user should know of a silence.
	Note func(string)
}

// LogPiece is what has been written since the last piece. A task's last piece has its status.
type LogPiece struct {
	ID       string       `json:"id,omitempty"`
	Log      string       `json:"log,omitempty"`
	Messages []quest.Line `json:"messages,omitempty"`
	Status   refs.Status  `json:"status,omitempty"`
}

// Do returns once the last piece has been seen.
func (f FollowLog) Do(ctx context.Context, p *project.Project) (none struct{}, err error) {
	p.CatchUp(project.WorkersOnly)
	logs := &logTail{quest: questLog(p)}
	defer logs.transcript.Close()
	var keys []refs.Key
	if f.Task != "" {
		task, err := p.Find(f.Task)
		if err != nil {
			return none, err
		} else if task == p.CallingTask() {
			return none, fault.Inputf("task %s would wait for itself; leave out --follow", task.ID)
		}
		if !task.Status.Finished() && (task.AssignedHost != "" || task.Attempts == 0 && task.MayTravel(p.Board[task.Run].Settings.Hosts)) {
			f.Note("on a host, a task's output comes as each attempt ends; git fanout screen " + task.ID + " shows it meanwhile")
		}
		keys, logs.id = []refs.Key{task.Key()}, task.ID
		logs.transcript.Path = p.HomeOf(task.Run).Transcript(task.Run, task.ID)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The project is this goroutine's until it has answered.
	rested := make(chan error, 1)
	go func() { rested <- awaitRest(ctx, p, keys) }()
	for {
		if err := f.show(logs.next(false)); err != nil {
			cancel()
			return none, cmp.Or(err, <-rested)
		}
		select {
		case <-time.After(followPause):
		case err := <-rested:
			if err != nil {
				return none, err
			}
			last, err := logs.next(true)
			if len(keys) > 0 {
				if task, _ := p.Find(keys[0].String()); task != nil {
					last.Status = task.Status
				}
			}
			return none, f.show(last, err)
		}
	}
}

func (f FollowLog) show(piece LogPiece, err error) error {
	if err != nil || piece.Log == "" && len(piece.Messages) == 0 && piece.Status == "" {
		return err
	}
	return f.See(piece)
}

// awaitRest waits for some tasks, or with none for all current ones. Unlike Wait, it stays while one waits for a person.
func awaitRest(ctx context.Context, p *project.Project, keys []refs.Key) (err error) {
	watch := project.Watch{Keys: keys, Until: schedule.Rests}
	if len(keys) == 0 {
		if watch.Runs, err = p.Current(false); err != nil {
			return err
		}
	}
	_, err = await(ctx, p, watch)
	return err
}

// logTail is how far a task's output and the quest log have been read.
type logTail struct {
	// id is empty if only the quest log is followed.
	id         string
	transcript disk.LogReader
	// unended is the line that is being written, which may yet be drawn over or hold half an escape sequence.
	unended []byte

	quest  quest.Log
	offset int64
	stamp  string
}

func (t *logTail) next(last bool) (piece LogPiece, err error) {
	if piece.ID = t.id; t.id != "" {
		output := append(t.unended, t.transcript.Next()...)
		end := bytes.LastIndexByte(output, '\n') + 1
		if last || len(output)-end > longestLine {
			end = len(output)
		}
		piece.Log, t.unended = agents.Plain(output[:end]), output[end:]
	}
	home := t.quest.Home
	if stamp := disk.Stamp(home.Quest()); (stamp != t.stamp || last) && disk.Exists(home.State()) {
		t.stamp = stamp
		t.offset, err = t.quest.Read(t.offset, func(line quest.Line) {
			if concerns(line, t.id) {
				piece.Messages = append(piece.Messages, line)
			}
		})
	}
	return piece, err
}
