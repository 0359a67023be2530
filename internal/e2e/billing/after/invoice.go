// Package after is the billing protocol after a field of its Go type is renamed.
package after

//go:generate go run ../../../../cmd/lccgen ../billing.lcc

// An Invoice is what a buyer owes.
type Invoice struct{ Lines []Line }

// A Line is one item of an invoice.
type Line struct{ Gross int }
