package main

import (
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/lcc"
)

// data holds the inputs of one recording.
type data struct {
	agents map[string]agent // by role
	roles  map[lcc.ID]string
}

type agent struct {
	id    lcc.ID
	args  []lcc.Term
	knows map[string][]lcc.Term // the arguments of each fact, by its name
}

var (
	agentLine = regexp.MustCompile(`^a\((\w+)(?:\(([^()]*)\))?,(\w+)\)\.$`)
	factLine  = regexp.MustCompile(`^known\((\w+),(\w+)\(([^()]*)\)(?:,_)?\)\.$`)
)

func readData(path string) data {
	d := data{map[string]agent{}, map[lcc.ID]string{}}
	for _, line := range readLines(path) {
		if m := agentLine.FindStringSubmatch(line); m != nil {
			role, id := m[1], lcc.ID(m[3])
			d.agents[role], d.roles[id] = agent{id, terms(m[2]), map[string][]lcc.Term{}}, role
		} else if m := factLine.FindStringSubmatch(line); m != nil {
			d.agents[d.roles[lcc.ID(m[1])]].knows[m[2]] = terms(m[3])
		} else {
			log.Fatalf("%s: got %q, want an agent or a fact", path, line)
		}
	}
	return d
}

// readLines leaves out comments, blank lines and spaces.
func readLines(path string) []string {
	var lines []string
	for line := range strings.Lines(string(must(os.ReadFile(path)))) {
		line, _, _ = strings.Cut(line, "%")
		if line = withoutSpaces(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func withoutSpaces(s string) string { return strings.Join(strings.Fields(s), "") }

// terms reads integers and atoms, separated by commas.
func terms(list string) []lcc.Term {
	var all []lcc.Term
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			all = append(all, lcc.Int(n))
		} else {
			all = append(all, lcc.Atom(word))
		}
	}
	return all
}

func as[T any](t lcc.Term) T {
	v, ok := lcc.As[T](t)
	if !ok {
		log.Fatalf("got %v, want a %T", t, v)
	}
	return v
}
