// Package player plays the library's protocols by hand, with random handlers and schedules.
// It is linked with them into one program, which writes a record of each run as JSON.
package player

import (
	"encoding/json"
	"flag"
	"log"
	"os"

	"github.com/lccgen/lccgen/lcc"
)

// A Role is an entry role of a protocol.
type Role struct {
	Name       string // of its field in the cast
	NewMachine any    // the generated constructor, whose type differs for each role
	NewHandler func(*Agent) any
}

// A Run is the record of one conversation.
type Run struct {
	Seed       uint64
	Transcript []string
	Endings    []Ending
	// Killed is set if an agent was stopped from outside.
	Killed bool
	// Crossed is set if a cancel and a message from its receiver were on their ways at once.
	Crossed bool
}

// An Ending is how a run left one agent.
type Ending struct {
	ID      lcc.ID
	Role    string
	Status  lcc.Status
	Outcome string
	// Reported holds the agents whose reports are in the result, and Terms the terms that it says were agreed.
	Reported []lcc.ID
	Terms    string
	// Fault is the agent's error, unless it was killed, or was left waiting by a peer in a run with a killing.
	Fault string
}

// Main plays each protocol, and writes its runs under its name.
func Main(protocols map[string][]Role) {
	count := flag.Uint64("runs", 1, "how many times to play each protocol")
	flag.Parse()
	runs := map[string][]Run{}
	for name, roles := range protocols {
		for seed := range *count {
			runs[name] = append(runs[name], newConversation(roles, seed).play())
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(runs); err != nil {
		log.Fatal(err)
	}
}
