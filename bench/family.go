package main

import (
	"strconv"

	"github.com/lccgen/lccgen/lcc"
)

// family returns the ids of count agents that play one role.
func family(role string, count int) []lcc.ID {
	ids := make([]lcc.ID, count)
	for i := range ids {
		ids[i] = lcc.ID(role + strconv.Itoa(i))
	}
	return ids
}
