package wire_test

import (
	"net"
	"syscall"
	"testing"

	"fanout/internal/wire"
)

// failingOnce is a listener that is out of descriptors, then has one connection, and then is closed.
type failingOnce struct {
	net.Listener
	conn  net.Conn
	calls int
}

func (l *failingOnce) Accept() (net.Conn, error) {
	switch l.calls++; l.calls {
	case 1:
		return nil, syscall.EMFILE
	case 2:
		return l.conn, nil
	}
	return nil, net.ErrClosed
}

func TestServeOutlivesAFailedAccept(t *testing.T) {
	conn, _ := net.Pipe()
	listener, served := &failingOnce{conn: conn}, make(chan struct{})
	wire.Serve(listener, func(*wire.Conn) { close(served) })
	if listener.calls != 3 {
		t.Fatalf("it gave up after %d accepts", listener.calls)
	}
	<-served
}
