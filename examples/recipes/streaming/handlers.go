package streaming

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen assistant.lcc

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc"
)

// A Model plays the role model.
type Model struct {
	ModelHooks
	// Next returns the token that follows those which have been sent, or [io.EOF]. It may be slow.
	Next func(ctx context.Context, prompt string, sent int64) (string, error)
}

// Answer fetches each token in the background, so that the machine can still receive a stop.
func (m Model) Answer(_ context.Context, s ModelAnswer) (ModelAnswerMove, error) {
	return s.Background(func(ctx context.Context) (ModelAnswerMove, error) {
		token, err := m.Next(ctx, s.Prompt, s.Sent) // ctx ends when stop comes
		if errors.Is(err, io.EOF) {
			return s.Done(), nil
		}
		return s.Token(token), err
	}), nil
}

// A User plays the role user in one conversation, and writes the answer to Out.
type User struct {
	UserHooks
	Out     io.Writer
	stopped atomic.Bool
}

// OnToken shows each token as it comes.
func (u *User) OnToken(_ context.Context, _ lcc.ID, msg Token) error {
	_, err := io.WriteString(u.Out, msg.Token)
	return err
}

// Enough is asked before each token, and after a wake.
func (u *User) Enough(context.Context) (bool, error) { return u.stopped.Load(), nil }

// Stop asks the model to stop. Any goroutine may call it.
func (u *User) Stop(handle *lcc.Handle[UserResult]) {
	u.stopped.Store(true)
	handle.Wake()
}
