package streaming

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc"
)

// echo answers with the words of the prompt.
func echo(_ context.Context, prompt string, sent int64) (string, error) {
	words := strings.SplitAfter(prompt, " ")
	if sent == int64(len(words)) {
		return "", io.EOF
	}
	return words[sent], nil
}

func ask(t *testing.T, model Model, user *User, prompt string) *lcc.Handle[UserResult] {
	node := lcc.NewNode()
	t.Cleanup(func() { node.Close() })
	if _, err := ServeModel(t.Context(), node, "model", model); err != nil {
		t.Fatal(err)
	}
	handle, err := StartUser(t.Context(), node, "user", user, Cast{Model: "model"}, prompt)
	if err != nil {
		t.Fatal(err)
	}
	return handle
}

func TestTheWholeAnswerComesInOrder(t *testing.T) {
	var answer strings.Builder
	handle := ask(t, Model{Next: echo}, &User{Out: &answer}, "one two three")
	if _, err := handle.Wait(t.Context()); err != nil || answer.String() != "one two three" {
		t.Errorf("got %q, %v", answer.String(), err)
	}
}

func TestStopInterruptsTheModel(t *testing.T) {
	stalled, interrupted := make(chan struct{}), make(chan struct{})
	stallsAtThird := func(ctx context.Context, prompt string, sent int64) (string, error) {
		if sent < 2 {
			return echo(ctx, prompt, sent)
		}
		close(stalled)
		<-ctx.Done()
		close(interrupted)
		return "", ctx.Err()
	}
	var answer strings.Builder
	user := &User{Out: &answer}
	handle := ask(t, Model{Next: stallsAtThird}, user, "one two three")

	<-stalled
	user.Stop(handle)
	<-interrupted
	if _, err := handle.Wait(t.Context()); err != nil || answer.String() != "one two " {
		t.Errorf("got %q, %v", answer.String(), err)
	}
}
