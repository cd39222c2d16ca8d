// Package channel is a confined worker's one way to reach us.
//
// In the sandbox, this program only passes its arguments and its standard streams to the worker's
// supervisor. That decides whether the command may run, and runs it outside, in the worker's name.
package channel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"fanout/internal/wire"
)

// Var names the channel's socket in the sandbox.
const Var = "FANOUT_CHANNEL"

// Command is a call of one of our programs in the sandbox.
type Command struct {
	// Args start with the name of the program.
	Args []string `json:"args"`
	Dir  string   `json:"dir"`

	Stdin, Stdout, Stderr *os.File `json:"-"`
}

// Listen serves a channel until the returned function is called. Run returns a command's exit code. Its context ends if the caller does.
func Listen(socket string, run func(context.Context, Command) int) (closeChannel func(), err error) {
	short, dir, err := shorten(socket)
	if err != nil {
		return nil, err
	}
	listener, err := wire.Listen(short)
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	go wire.Serve(listener, func(conn *wire.Conn) { serve(conn, run) })
	return func() { wire.Close(listener); _ = dir.Close() }, nil
}

// shorten returns a path that fits a socket's address, and holds for as long as the folder is open.
func shorten(socket string) (short string, dir *os.File, err error) {
	const longest = 100
	if dir, err = os.Open(filepath.Dir(socket)); err != nil || len(socket) <= longest {
		return socket, dir, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(socket)), dir, nil
}

func serve(conn *wire.Conn, run func(context.Context, Command) int) {
	var command Command
	// The streams are sent only once we have answered, since a buffered read would drop them.
	if conn.Receive(&command) != nil || len(command.Args) == 0 || conn.Send(true) != nil {
		return
	}
	streams := receiveFiles(conn.Conn.(*net.UnixConn))
	for _, stream := range streams {
		defer stream.Close()
	}
	if len(streams) != 3 {
		return
	}
	command.Stdin, command.Stdout, command.Stderr = streams[0], streams[1], streams[2]
	ctx, hangUp := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		_, _ = conn.Read(make([]byte, 1))
	}()
	_ = conn.Send(run(ctx, command))
}

func receiveFiles(conn *net.UnixConn) (files []*os.File) {
	control := make([]byte, syscall.CmsgSpace(3*4))
	_, size, _, _, _ := conn.ReadMsgUnix(make([]byte, 1), control)
	messages, _ := syscall.ParseSocketControlMessage(control[:max(size, 0)])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "stream"))
		}
	}
	return files
}

// Inside reports whether this process is in a sandbox that has a channel.
func Inside() bool { return os.Getenv(Var) != "" }

// Forward has the supervisor run a command, and returns its exit code.
func Forward(args []string) (code int, err error) {
	short, dir, err := shorten(os.Getenv(Var))
	if err != nil {
		return 0, errNoSupervisor
	}
	defer dir.Close()
	conn, err := wire.Dial(short)
	if err != nil {
		return 0, errNoSupervisor
	}
	defer conn.Close()
	here, _ := os.Getwd()
	command := Command{Args: []string{filepath.Base(args[0])}, Dir: outside(here)}
	for _, arg := range args[1:] {
		command.Args = append(command.Args, outside(arg))
	}
	if conn.Send(command) != nil || conn.Receive(new(bool)) != nil {
		return 0, errNoSupervisor
	}
	if _, _, err := conn.Conn.(*net.UnixConn).WriteMsgUnix([]byte{0}, syscall.UnixRights(0, 1, 2), nil); err != nil || conn.Receive(&code) != nil {
		return 0, errNoSupervisor
	}
	return code, nil
}

var errNoSupervisor = errors.New("this sandbox's task is no longer running")

// outside is the name that a file has outside a sandbox whose /tmp is its private folder.
func outside(path string) string {
	name, inTmp := strings.CutPrefix(path+"/", "/tmp/")
	other := filepath.Join(os.TempDir(), name)
	here, _ := os.Stat(path)
	if there, _ := os.Stat(other); inTmp && os.SameFile(here, there) {
		return other
	}
	return path
}
