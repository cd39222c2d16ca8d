package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// fileRights are all that a rule for a file may hold.
	fileRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	// writeRights leave out listing a folder, which is never refused, and making a device, which takes a capability.
	writeRights = fileRights | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}

// landlockVersion is the kernel's, or 0.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// probeLandlock restricts a thread that is then thrown away.
func probeLandlock(version int) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread would never end. While it is held here, another is chosen.
			defer runtime.UnlockOSThread()
			result <- probeLandlock(version)
			return
		}
		result <- restrictThread(version, nil)
	}()
	return <-result
}

// ruleset is a Landlock ruleset in the making.
type ruleset struct {
	fd      uintptr
	handled uint64
	rules   rules
}

// restrictThread applies the rules to the calling thread, in one layer: with two, no file could move between folders.
func restrictThread(version int, settled rules) error {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	if version < landlockSockets {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if version >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(fd)) }()
	set := ruleset{fd, attr.Handled_access_fs, settled}
	err := errors.Join(set.allowAround("/", readRights), set.allowOutput())
	for _, path := range settled.with(readable) {
		err = errors.Join(err, set.allowAround(path, readRights))
	}
	for _, path := range slices.Concat(settled.with(writable), devices) {
		err = errors.Join(err, set.allowAround(path, writeRights))
	}
	// Without new privileges, root does not get its capabilities back from the next program.
	var none [2]unix.CapUserData
	err = errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allowAround allows a path but for what is hidden in it. Landlock only allows, so each sibling on the way there gets a rule.
func (s ruleset) allowAround(path string, rights uint64) error {
	if s.rules.at(path) == hidden {
		return nil
	}
	if !slices.ContainsFunc(s.rules, func(r rule) bool { return r.access == hidden && within(r.path, path) }) {
		return s.allow(path, rights, unix.O_NOFOLLOW)
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			continue
		}
		if err := s.allowAround(filepath.Join(path, entry.Name()), rights); err != nil {
			return err
		}
	}
	return nil
}

// allowOutput lets the command open /dev/stdout and /dev/stderr where they are files that it already writes.
func (s ruleset) allowOutput() (err error) {
	for _, fd := range []int{1, 2} {
		var info unix.Stat_t
		flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFREG && info.Nlink > 0 && flags&unix.O_ACCMODE != unix.O_RDONLY {
			err = errors.Join(err, s.allow("/proc/self/fd/"+strconv.Itoa(fd), fileRights&^readRights, 0))
		}
	}
	return err
}

// allow adds one rule. What cannot be opened needs none.
func (s ruleset) allow(path string, rights uint64, flags int) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	var info unix.Stat_t
	if rights != readRights && (unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR) {
		rights &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights & s.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, s.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
	// EBADFD is for the kernel's own file systems, such as a namespace's, which Landlock does not govern.
	if errno != 0 && errno != unix.EBADFD {
		return &os.PathError{Op: "allow", Path: path, Err: errno}
	}
	return nil
}
