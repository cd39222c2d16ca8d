package settings_test

import (
	"testing"

	"fanout/internal/settings"
)

func TestThisMachineTakesTheJobsThatNoOtherHostCan(t *testing.T) {
	for jobs, local := range map[int]int{2: 4, 12: 4, 15: 7} {
		s := settings.Settings{Jobs: 12, LocalJobs: 4, Hosts: []string{"box", settings.Local}, Machines: map[string]settings.Host{"box": {Jobs: 8}}}
		if s.SetJobs(jobs); s.Jobs != jobs || s.Capacity(settings.Local) != local || s.Capacity("box") != 8 {
			t.Errorf("%d jobs became %d, with room for %d here", jobs, s.Jobs, s.Capacity(settings.Local))
		}
	}
}
