// This program replays the recordings in a directory on generated code.
// The test builds it beside the generated packages.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/lcc"
)

// errata mends recordings that their spec cannot have produced.
var errata = map[string]*strings.Replacer{
	// The investor's only send is offer(X). The recording has in its place the
	// name of the goal that finds X.
	"lsc_trustgame_simple": strings.NewReplacer("=>invest(", "=>offer("),
}

// roleArguments matches a(role(arguments), where only the role's name counts.
var roleArguments = regexp.MustCompile(`\ba\((\w+)\([^()]*\)`)

func main() {
	log.SetFlags(0)
	recordings := must(filepath.Glob(filepath.Join(os.Args[1], "*.msg")))
	if len(recordings) != len(players) {
		log.Fatalf("got %d recordings, want %d", len(recordings), len(players))
	}
	for _, path := range recordings {
		base := strings.TrimSuffix(path, ".msg")
		name := filepath.Base(base)
		got, want := replay(name, readData(base+".data")), recorded(name, path)
		if len(want) == 0 || !slices.Equal(got, want) {
			log.Fatalf("%s:\n got %q\nwant %q", name, got, want)
		}
		fmt.Printf("ok %s: %d messages\n", name, len(got))
	}
}

func recorded(name, path string) []string {
	lines := readLines(path)
	for i, line := range lines {
		if mend := errata[name]; mend != nil {
			line = mend.Replace(line)
		}
		lines[i] = roleArguments.ReplaceAllString(line, "a($1")
	}
	return lines
}

// replay returns the messages of one conversation, written as in a recording.
func replay(name string, d data) []string {
	play := players[name]
	if play == nil {
		log.Fatalf("%s: no player for this recording", name)
	}
	var lines []string
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) {
		line := fmt.Sprintf("a(%s,%s)=>%s=>a(%s,%s).", d.roles[t.From], t.From, t.Message, d.roles[t.To], t.To)
		lines = append(lines, withoutSpaces(line))
	}))
	play(context.Background(), node, d)
	return lines
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
