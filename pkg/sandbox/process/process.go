// Package process runs the sandbox's child processes.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Spec describes a program to run.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment. Nothing is inherited.
	Env []string
	// LogFile has the program's output appended to it.
	LogFile string
}

// Process is a started program. On Linux it dies with its parent, however the parent ends.
type Process struct {
	spec    Spec
	command *exec.Cmd
	exited  chan struct{}
}

// Command is exec.CommandContext for a short-lived program that must not outlive this one.
func Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, path, args...)
	command.SysProcAttr = childAttributes()
	return command
}

// Start starts a program. The context's end does not stop it: its owner stops children in order.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	log, err := os.OpenFile(spec.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own descriptor.

	command := Command(context.WithoutCancel(ctx), spec.Path, spec.Args...)
	command.Env = append([]string{}, spec.Env...)
	command.Stdout, command.Stderr = log, log
	p := &Process{spec: spec, command: command, exited: make(chan struct{})}
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.name(), err)
	}
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// Linux sends the death signal when the starting thread ends, so that thread must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)
	err := p.command.Start()
	started <- err
	if err == nil {
		_ = p.command.Wait() // The outcome is kept in ProcessState.
	}
}

func (p *Process) name() string { return filepath.Base(p.spec.Path) }

// PID returns the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) error { return p.command.Process.Signal(signal) }

// Exited is closed once the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Running reports whether the program has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// ExitCode waits for the program to end and returns its code, which is -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.command.ProcessState.ExitCode()
}

// Stop asks the program to end, kills it after the grace period, and returns once it is gone.
func (p *Process) Stop(grace time.Duration) {
	// Signals fail only if the program has ended already. SIGCONT wakes one that was paused.
	_ = p.Signal(syscall.SIGTERM)
	_ = p.Signal(syscall.SIGCONT)
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.Kill()
	}
}

// Kill ends the program at once, and returns once it is gone.
func (p *Process) Kill() {
	_ = p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Log returns everything in the log file.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.spec.LogFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// startTimeout is generous because CI machines run several control planes beside a compiler.
const startTimeout = 3 * time.Minute

// WaitUntil polls until check passes. If the program ends or time runs out first, the error quotes its log.
func (p *Process) WaitUntil(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return p.explain(errors.New(p.command.ProcessState.String()))
		case <-ctx.Done():
			return p.explain(fmt.Errorf("%w: %w", ctx.Err(), err))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (p *Process) explain(err error) error {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	tail := strings.Join(lines[max(0, len(lines)-15):], "\n")
	return fmt.Errorf("waiting for %s: %w\n%s ends with:\n%s", p.name(), err, p.spec.LogFile, tail)
}
