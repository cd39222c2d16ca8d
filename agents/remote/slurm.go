package remote

import (
	"context"
	"fmt"
	"slices"

	"fanout/internal/text"
)

// job is a Slurm job as squeue shows it. One that Slurm has forgotten has no id.
type job struct{ id, state, reason string }

// submit queues a job that serves one attempt. It is never requeued, since its worker may have written.
func (h Host) submit(ctx context.Context, name string) error {
	script := "exec " + shellWord(h.Binary) + " " + HoldCommand + " " + text.Quote(name)
	_, err := h.output(ctx, slices.Concat([]string{"sbatch", "--export=NONE", "--output=/dev/null", "--chdir=/", "--no-requeue"},
		h.Batch, []string{"--job-name=" + name, "--wrap=" + script})...)
	return err
}

// join links to a running job. The link is a step of its own, so its loss takes no worker with it.
func (h Host) join(ctx context.Context, running job, name string) (*link, error) {
	return h.dial(ctx, "srun", "--jobid="+running.id, "--overlap", "--nodes=1", "--ntasks=1", "--unbuffered", "--quiet",
		"--export=NONE", "--chdir=/", "/bin/sh", "-lc", "exec "+shellWord(h.Binary)+" "+ServeCommand+" "+text.Quote(name))
}

func (j job) waits() bool {
	return slices.Contains([]string{"PENDING", "CONFIGURING", "SUSPENDED", "COMPLETING"}, j.state)
}

func (j job) String() string {
	switch j.state {
	case "":
		return "its Slurm job is gone"
	case "PENDING":
		return fmt.Sprintf("its Slurm job %s is queued (%s)", j.id, j.reason)
	case "CANCELLED":
		return fmt.Sprintf("its Slurm job %s was cancelled", j.id)
	case "TIMEOUT", "DEADLINE":
		return fmt.Sprintf("its Slurm job %s ran past its time limit", j.id)
	}
	return fmt.Sprintf("its Slurm job %s is %s", j.id, j.state)
}
