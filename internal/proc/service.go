package proc

import (
	"context"
	"io"
	"os"
	"time"

	"fanout/internal/disk"
)

// LogCommand is the hidden command that runs KeepLogging.
const LogCommand = "__log"

// drainWait is how long a command's output may stay open after its end before we take it to have left a service running.
const drainWait = 100 * time.Millisecond

// RunLeavingServices is Run for a command whose children may outlive this process, and must still be able to print.
// If the output is a log, it stays capped: a process of its own takes over the writing.
func (s Shell) RunLeavingServices(ctx context.Context, command string) error {
	log, isLog := s.Output.(*disk.Log)
	if !isLog {
		return s.Run(ctx, command)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	drained := make(chan error, 1)
	go func() {
		_, err := io.Copy(log, reader)
		drained <- err
	}()
	s.Output = writer
	err = s.Run(ctx, command)
	_ = writer.Close()
	_ = reader.SetReadDeadline(time.Now().Add(drainWait))
	if <-drained != nil {
		s.handOver(reader, log.File().Name())
	}
	return err
}

func (s Shell) handOver(output *os.File, log string) {
	logger, err := Daemon("/", s.Env, nil, LogCommand, log)
	if err != nil {
		return
	}
	logger.Stdin, logger.Env = output, s.Owner.Mark(s.Env)
	if Start(logger) == nil {
		go func() { _ = logger.Wait() }()
	}
}

// KeepLogging copies our input to a log until it ends.
func KeepLogging(path string) error {
	log, err := disk.OpenLog(path)
	if err != nil {
		return err
	}
	defer log.Close()
	_, err = io.Copy(log, os.Stdin)
	return err
}
