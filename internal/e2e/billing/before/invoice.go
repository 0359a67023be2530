// Package before is the billing protocol before a field of its Go type is renamed.
package before

//go:generate go run ../../../../cmd/lccgen ../billing.lcc

// An Invoice is what a buyer owes.
type Invoice struct{ Lines []Line }

// A Line is one item of an invoice.
type Line struct{ Total int }
