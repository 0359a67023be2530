// Package support holds what the programs in the archives have in common.
package support

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

var (
	// Ctx is the context of every conversation.
	Ctx = context.Background()
	// Epoch is the time at which every conversation starts.
	Epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Case prints the heading of a case.
func Case(title string) { fmt.Println("#", title) }

// Inline begins a case, and returns an inline node that prints each message.
func Inline(title string) *lcc.Node {
	Case(title)
	return lcc.NewInline(
		lcc.WithStartTime(Epoch),
		lcc.WithLogger(slog.New(slog.DiscardHandler)),
		lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }),
	)
}

// Everyone returns a cast in which each role is played by an agent named after
// its field, in lower case. A family has two agents, numbered from 1.
func Everyone[Cast any]() Cast {
	var cast Cast
	for field, value := range reflect.ValueOf(&cast).Elem().Fields() {
		id := lcc.ID(strings.ToLower(field.Name))
		if value.Kind() == reflect.Slice {
			value.Set(reflect.ValueOf([]lcc.ID{id + "1", id + "2"}))
		} else {
			value.Set(reflect.ValueOf(id))
		}
	}
	return cast
}

// Report prints how a role ended: the kind of its failure, or the outputs that every ending binds.
func Report[Result any](result Result, err error) {
	if err != nil {
		fmt.Println("failed:", cause(err))
		return
	}
	line := "finished"
	for field, value := range reflect.ValueOf(result).Fields() {
		if field.IsExported() && field.Name != "Outcome" {
			line += fmt.Sprintf(" %s=%v", field.Name, value)
		}
	}
	fmt.Println(line)
}

// cause leaves out the details of an error, so that rewording them changes no archive.
func cause(err error) string {
	if peers, ok := errors.AsType[*lcc.PeerError](err); ok {
		return fmt.Sprintf("waited for finished %v, failed %v", peers.Finished, peers.Failed)
	}
	for _, kind := range []error{lcc.ErrUnmet, lcc.ErrArithmetic, lcc.ErrCast, lcc.ErrStackDepth, lcc.ErrDeadlock} {
		if errors.Is(err, kind) {
			return kind.Error()
		}
	}
	return err.Error()
}

// Facts says which goals hold. Handlers embed it.
type Facts map[string]bool

// Ask prints a goal and answers it.
func (f Facts) Ask(goal string) (bool, error) {
	fmt.Printf("%s? %v\n", goal, f[goal])
	return f[goal], nil
}

// Say prints its operands and returns nil, as a hook or a goal with no answer does.
func Say(operands ...any) error {
	fmt.Println(operands...)
	return nil
}
