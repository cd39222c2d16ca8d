// Package wire carries JSON messages between our own processes, over sockets private to the user.
package wire

import (
	"bufio"
	"encoding/json"
	"errors"
	"net"
	"os"
	"time"
)

// Conn is a connection that carries one JSON value a line, and may go on to carry raw bytes.
type Conn struct {
	net.Conn
	reader *bufio.Reader
}

// Over makes any connection carry messages.
func Over(conn net.Conn) *Conn { return &Conn{conn, bufio.NewReader(conn)} }

// Dial connects to the socket at path.
func Dial(path string) (*Conn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	return Over(conn), nil
}

// Listen makes a socket at path. The caller holds the lock that makes any socket already there a dead one.
func Listen(path string) (*net.UnixListener, error) {
	_ = os.Remove(path)
	return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
}

// Serve handles each connection in a goroutine of its own, until the listener is closed.
func Serve(listener net.Listener, handle func(*Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// A shortage of descriptors or memory passes.
			time.Sleep(50 * time.Millisecond)
			continue
		}
		go func() {
			defer conn.Close()
			handle(Over(conn))
		}()
	}
}

// Send writes one message.
func (c *Conn) Send(message any) error { return json.NewEncoder(c.Conn).Encode(message) }

// Receive reads one message.
func (c *Conn) Receive(message any) error {
	line, err := c.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

func (c *Conn) Read(p []byte) (int, error) { return c.reader.Read(p) }
