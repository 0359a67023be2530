// Package chart lays out a conversation for people to read.
package chart

import (
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
)

// Rows returns one row for each event that tells something: messages, timers,
// and the answers that could have been otherwise.
func Rows(events []explore.Event) []diag.Row {
	var rows []diag.Row
	for _, e := range events {
		row := diag.Row{Pos: e.Pos, Who: e.Agent, What: describe(e)}
		if e.Kind == explore.Sends {
			row.Who += " => " + e.Peer
		}
		if e.Kind == explore.Takes || e.Kind == explore.Drops {
			row.Who += " <= " + e.Peer
		}
		if row.What != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

// describe returns nothing for an event that is not worth a row.
func describe(e explore.Event) string {
	switch {
	case e.Kind == explore.Sends || e.Kind == explore.Takes || e.Kind == explore.Supposes:
		return e.Text
	case e.Kind == explore.Drops:
		return e.Text + " is discarded"
	case e.Kind == explore.Upgrades:
		return "goes on in " + e.Text
	case e.Kind == explore.Stops && e.Text == "":
		return "fails"
	case e.Kind == explore.Stops:
		return "fails: " + e.Text
	case e.Kind == explore.Fires:
		return e.Text + " comes true"
	case !e.Open:
		return ""
	case e.Holds:
		return e.Text + " is true"
	}
	return e.Text + " is false"
}
