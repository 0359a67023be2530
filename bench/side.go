package main

import (
	"context"
	"fmt"
)

// A side does one operation n times, and checks the results.
type side = func(n int) error

// A setup prepares a side. What it holds is released when ctx ends.
type setup func(ctx context.Context) (side, error)

// repeat makes a side of one operation.
func repeat(op func() error) side {
	return func(n int) error {
		for range n {
			if err := op(); err != nil {
				return err
			}
		}
		return nil
	}
}

func expect[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}
