package orchestrate

import "fanout/internal/fault"

func (p *Project) place(d *Draft) error {
	for _, task := range d.Run.Tasks {
		if task.Host != "" {
			return fault.Inputf("task %s: unknown host %q", task.ID, task.Host)
		}
	}
	return nil
}
