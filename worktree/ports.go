package worktree

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"fanout/internal/disk"
	"fanout/internal/layout"
)

// Ports come in blocks, from a range below those that the system hands out by itself.
const (
	portsPerSlot = 10
	firstPort    = 20000
	lastPort     = 32000
)

// reservePorts gives the slot a block that nothing listens on and that no other slot,
// of any of the user's repositories, has. It keeps the block that it had if it can.
func (s *Slot) reservePorts() error {
	if err := s.pool.Home.MakeRuntime(); err != nil {
		return err
	}
	dir := filepath.Join(layout.UserRuntime(), "ports")
	lock, err := disk.Lock(filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	record := s.pool.file(s.Number, "json")
	// A reservation is a link to the slot's record, and so lapses with the slot.
	reserve := func(port int) bool {
		link := filepath.Join(dir, strconv.Itoa(port))
		holder, _ := os.Readlink(link)
		if holder != record && disk.Exists(holder) || !unbound(port) {
			return false
		}
		s.Port = port
		return holder == record || disk.Remove(link) == nil && os.Symlink(record, link) == nil
	}
	if s.Port != 0 && reserve(s.Port) {
		return nil
	}
	for port := firstPort; port < lastPort; port += portsPerSlot {
		if reserve(port) {
			return nil
		}
	}
	return errors.New("no ten ports are free for another worktree; git fanout clean gives back those of idle ones")
}

func unbound(first int) bool {
	for port := first; port < first+portsPerSlot; port++ {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err == nil {
			_ = listener.Close()
		} else if errors.Is(err, syscall.EADDRINUSE) {
			return false
		}
	}
	return true
}
