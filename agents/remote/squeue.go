package remote

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fanout/internal/disk"
	"fanout/internal/layout"
)

// squeuePause is the least time between two calls of squeue on one cluster. Each loads the controller that all its users share.
const squeuePause = time.Second

// queue is one listing of all the user's jobs. The proxies that wait on a cluster share it through a file.
type queue struct {
	// Asked and Answered are when squeue began and ended.
	Asked    time.Time `json:"asked"`
	Answered time.Time `json:"answered"`
	Listing  string    `json:"listing"`
	Failure  string    `json:"failure,omitempty"`
}

// findJob looks a job up by its name, which is all that a proxy that was killed needs to remember.
// It takes any listing that was asked for after since.
func (h Host) findJob(ctx context.Context, name string, since time.Time) (job, error) {
	listed, err := h.queue(ctx, since)
	if err != nil {
		return job{}, err
	} else if listed.Failure != "" {
		return job{}, errors.New(listed.Failure)
	}
	for line := range strings.SplitSeq(listed.Listing, "\n") {
		// A login script may have printed before the first.
		if _, row, _ := strings.Cut(line, "job|"+name+"|"); strings.Count(row, "|") >= 2 {
			fields := strings.SplitN(row, "|", 3)
			return job{fields[0], fields[1], fields[2]}, nil
		}
	}
	return job{}, nil
}

func (h Host) queue(ctx context.Context, since time.Time) (queue, error) {
	cluster, _ := json.Marshal([]any{h.SSH, h.Command, os.Getenv("SLURM_CONF")})
	file := filepath.Join(layout.UserRuntime(), "squeue-"+layout.Digest(string(cluster)))
	turn, err := disk.Lock(file + ".flock")
	if err != nil {
		return queue{}, err
	}
	defer turn.Close()
	last, _ := disk.ReadJSON[queue](file)
	// One from the future was made before the clock was set back.
	if age := time.Since(last.Answered); age >= 0 && last.Asked.After(since) {
		return last, nil
	} else if age >= 0 {
		time.Sleep(squeuePause - age)
	}
	fresh := queue{Asked: time.Now()}
	if fresh.Listing, err = h.output(ctx, "squeue", "--noheader", "--me", "--states=all", "--format=job|%j|%i|%T|%r"); err != nil {
		fresh.Failure = err.Error()
	}
	fresh.Answered = time.Now()
	// Only the sharing is lost if this fails.
	_ = disk.WriteTransientJSON(file, fresh)
	return fresh, nil
}
