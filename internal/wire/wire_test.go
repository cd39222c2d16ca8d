package wire_test

import (
	"net"
	"path/filepath"
	"syscall"
	"testing"

	"fanout/internal/wire"
)

// failingOnce is a listener that is out of descriptors at first.
type failingOnce struct {
	net.Listener
	failed bool
}

func (l *failingOnce) Accept() (net.Conn, error) {
	if !l.failed {
		l.failed = true
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

func greeter(t *testing.T) (socket string) {
	socket = filepath.Join(t.TempDir(), "s")
	listener, err := wire.Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { wire.Close(listener) })
	go wire.Serve(&failingOnce{Listener: listener}, func(conn *wire.Conn) { _ = conn.Send("hello") })
	return socket
}

func TestOutlivesAFailedAccept(t *testing.T) {
	conn, err := wire.Dial(greeter(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Receive(new(string)); err != nil {
		t.Fatal(err)
	}
}

func TestNeedsTheKey(t *testing.T) {
	raw, err := net.Dial("unix", greeter(t))
	if err != nil {
		t.Fatal(err)
	}
	conn := wire.Over(raw)
	defer conn.Close()
	if err := conn.Send("a guess"); err != nil {
		t.Fatal(err)
	}
	if conn.Receive(new(string)) == nil {
		t.Fatal("a caller with no key was served")
	}
}
