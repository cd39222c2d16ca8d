// Package wire carries JSON messages between our own processes, over sockets private to the user.
package wire

import (
	"bufio"
	"crypto/rand"
	"crypto/subtle"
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

// A sandbox can hide a file where it cannot hide a socket. So each socket has a key beside it, which a caller sends first.
func keyFile(socket string) string { return socket + ".key" }

// Dial connects to the socket at path.
func Dial(path string) (*Conn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	if key, err := os.ReadFile(keyFile(path)); err == nil {
		_, _ = conn.Write(key)
	}
	return Over(conn), nil
}

// Listen makes a socket at path. The caller holds the lock that makes any socket already there a dead one.
func Listen(path string) (*net.UnixListener, error) {
	_ = os.Remove(path)
	if key, _ := os.ReadFile(keyFile(path)); len(key) == 0 {
		if err := os.WriteFile(keyFile(path), []byte(rand.Text()+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
}

// Intact reports whether a socket and its key are still there, since a cleaner of /tmp may remove either.
func Intact(path string) bool {
	_, socketErr := os.Stat(path)
	_, keyErr := os.Stat(keyFile(path))
	return socketErr == nil && keyErr == nil
}

// Close closes a listener that will not be opened again, and removes its key.
func Close(listener net.Listener) {
	_ = listener.Close()
	_ = os.Remove(keyFile(listener.Addr().String()))
}

// Serve handles each connection that has the key in a goroutine of its own, until the listener is closed.
func Serve(listener net.Listener, handle func(*Conn)) {
	key, _ := os.ReadFile(keyFile(listener.Addr().String()))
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
			caller := Over(conn)
			if sent, err := caller.reader.ReadSlice('\n'); err == nil && subtle.ConstantTimeCompare(sent, key) == 1 {
				handle(caller)
			}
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
