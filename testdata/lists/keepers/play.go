package keepers

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"reflect"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/machine"
)

type subject struct {
	driver interface {
		Run(context.Context, time.Time) error
		Sent() iter.Seq2[lcc.ID, lcc.Message]
	}
	logic   machine.Logic
	receive func(Step) error
}

type run struct {
	Role   int
	Inputs [3][]int64
	Steps  [][2]int64
	Shown  [][3][]int64
}

// Play returns an error for the first run in the file that does not go as it says.
func Play(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var runs []run
	if err := json.Unmarshal(data, &runs); err != nil {
		return err
	}
	for _, r := range runs {
		for _, restoring := range []bool{false, true} {
			if err := r.play(restoring); err != nil {
				return fmt.Errorf("keeper%d, restoring %v: %w", r.Role, restoring, err)
			}
		}
	}
	return nil
}

func (r run) play(restoring bool) error {
	var inputs [3][]int64
	for i, list := range r.Inputs {
		inputs[i] = append(slices.Clone(list), 99)[:len(list)]
	}
	s := roles[r.Role](inputs[0], inputs[1], inputs[2])
	var shown []Show
	for i := 0; ; i++ {
		if err := s.driver.Run(context.Background(), time.Now()); err != nil {
			return err
		}
		for _, message := range s.driver.Sent() {
			shown = append(shown, message.(Show))
		}
		if i == len(r.Steps) {
			break
		}
		if restoring {
			s.restore()
		}
		if err := s.receive(NewStep(r.Steps[i][0], r.Steps[i][1])); err != nil {
			return err
		}
	}
	if len(shown) != len(r.Shown) {
		return fmt.Errorf("got %d messages, want %d", len(shown), len(r.Shown))
	}
	for i, want := range r.Shown {
		if got := [][]int64{shown[i].A, shown[i].B, shown[i].C}; !slices.EqualFunc(got, want[:], slices.Equal) {
			return fmt.Errorf("message %d is\n%v, want\n%v", i, got, want)
		}
	}
	for i, list := range inputs {
		if got := list[:len(list)+1]; !slices.Equal(got, append(slices.Clone(r.Inputs[i]), 99)) {
			return fmt.Errorf("input %d became %v", i, got)
		}
	}
	return nil
}

// restore clears every field, and then sets those that a snapshot would hold.
func (s subject) restore() {
	var fields []reflect.Value
	kept := map[string][]byte{}
	s.logic.Visit(func(name string, pointer any) {
		if unused, ok := pointer.(machine.Unused); ok {
			pointer = unused.Pointer
		} else {
			kept[name], _ = json.Marshal(pointer)
		}
		fields = append(fields, reflect.ValueOf(pointer).Elem())
	})
	for _, field := range fields {
		field.SetZero()
	}
	s.logic.Visit(func(name string, pointer any) {
		if _, unused := pointer.(machine.Unused); !unused {
			if err := json.Unmarshal(kept[name], pointer); err != nil {
				panic(err)
			}
		}
	})
}
