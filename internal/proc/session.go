package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"fanout/internal/disk"
	"fanout/internal/layout"
)

// macOS shows nobody the environment of its own programs, such as /bin/sh, and so not our mark either. There such a
// process is known by its session, since all that we start leads one. A session's number is used again once it is
// empty, so it is never enough: what we write down is a witness, one process of the session, by id and start time.

// These two let a test on Linux see what macOS would.
var (
	marksAreHidden  = runtime.GOOS == "darwin"
	readEnvironment = environment
)

const (
	// witnessPause is how often a witness is looked at.
	witnessPause = 200 * time.Millisecond
	// reuseTime is less than the system could take to come round to a process id again.
	reuseTime = 5 * time.Second
)

// session is one that this process has started.
type session struct {
	number  int
	owner   Owner
	witness ID
	seen    time.Time
}

var (
	sessions   []*session
	sessionsMu sync.Mutex
)

func witnessDir() string { return filepath.Join(layout.UserRuntime(), "witnesses") }

func witnessFile(id ID) string {
	return filepath.Join(witnessDir(), fmt.Sprintf("%d-%d", id.PID, id.Start))
}

// trackSession keeps a witness on file for as long as a session has a process, and this one lives.
func trackSession(leader int, owner Owner) {
	if owner == "" || owner == daemonOwner || (layout.Home{}).MakeRuntime() != nil {
		return
	}
	s := &session{number: leader, owner: owner, seen: time.Now()}
	sessionsMu.Lock()
	defer sessionsMu.Unlock()
	if found, ok := inspect(leader); ok {
		s.appoint(found.ID)
	}
	sessions = append(sessions, s)
	go func() {
		for tracked := true; tracked; {
			time.Sleep(witnessPause)
			sessionsMu.Lock()
			if tracked = s.renew(); !tracked {
				sessions = slices.DeleteFunc(sessions, func(other *session) bool { return other == s })
			}
			sessionsMu.Unlock()
		}
	}()
}

func (s *session) appoint(witness ID) {
	s.witness, s.seen = witness, time.Now()
	_ = disk.WriteTransient(witnessFile(witness), fmt.Appendf(nil, "%d %s", s.number, s.owner))
}

// testifies reports whether a process still runs in a session.
func testifies(witness ID, session int) bool {
	found, ok := inspect(witness.PID)
	return ok && found.ID == witness && !found.zombie && found.session == session
}

// renew replaces a witness that has gone with the oldest process left, and reports whether there is one.
func (s *session) renew() bool {
	if testifies(s.witness, s.number) {
		s.seen = time.Now()
		return true
	}
	_ = os.Remove(witnessFile(s.witness))
	if time.Since(s.seen) > reuseTime {
		return false
	}
	var oldest ID
	for _, p := range processes() {
		if p.session == s.number && !p.zombie && (oldest.PID == 0 || p.Start < oldest.Start) {
			oldest = p.ID
		}
	}
	if oldest.PID == 0 {
		s.seen = time.Time{}
		return false
	}
	s.appoint(oldest)
	return true
}

// owners returns a function that says whose a process is, if anyone's.
func owners() func(pid int) Owner {
	if !marksAreHidden {
		return markOf
	}
	bySession := witnessed()
	return func(pid int) Owner {
		if mark := markOf(pid); mark != "" {
			return mark
		}
		p, _ := inspect(pid)
		return bySession[p.session]
	}
}

// witnessed returns the owners of the sessions that any of our processes has started, and forgets the witnesses that have gone.
func witnessed() map[int]Owner {
	sessionsMu.Lock()
	defer sessionsMu.Unlock()
	for _, s := range sessions {
		s.renew()
	}
	bySession := map[int]Owner{}
	// In a folder that is not ours alone, anyone could name a process for us to end.
	if (layout.Home{}).MakeRuntime() != nil {
		return bySession
	}
	files, _ := os.ReadDir(witnessDir())
	for _, file := range files {
		var witness ID
		var number int
		var owner Owner
		data, _ := os.ReadFile(filepath.Join(witnessDir(), file.Name()))
		if _, err := fmt.Sscanf(file.Name()+" "+string(data), "%d-%d %d %s", &witness.PID, &witness.Start, &number, &owner); err != nil {
			continue
		}
		if testifies(witness, number) {
			bySession[number] = owner
		} else {
			_ = os.Remove(witnessFile(witness))
		}
	}
	return bySession
}
