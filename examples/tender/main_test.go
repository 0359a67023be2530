package main

import (
	"os"
	"strings"
	"testing"
)

func Example() {
	main()
	// Output: completed [report(cy, done(paint, 95))]
}

func TestREADMEShowsTheWholeShortProgram(t *testing.T) {
	program, err := os.ReadFile("main.go")
	if err != nil {
		t.Fatal(err)
	}
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(string(program), "\n"); lines >= 70 {
		t.Errorf("main.go has %d lines, want fewer than 70", lines)
	}
	if !strings.Contains(string(readme), string(program)) {
		t.Error("the README does not show main.go as it is")
	}
}
