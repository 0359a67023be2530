// Package parcels is generated code for the tests of payloads, with protobuf messages among them.
package parcels

//go:generate go run ../../../cmd/lccgen parcels.lcc

import (
	"encoding/json"
	"math/big"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// A Parcel has the kinds of field that encoding/json alone would change.
type Parcel struct {
	Scans   map[string]*timestamppb.Timestamp
	Fees    map[string]big.Int
	Weight  *big.Float
	Customs json.RawMessage
	Note    string `json:"note,omitzero"`
}
