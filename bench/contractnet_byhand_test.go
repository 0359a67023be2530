package main

import "testing"

func TestContractNetByHandGetsItsResult(t *testing.T) {
	converse, err := contractNet{bidders: 10}.byHand(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := converse(1); err != nil {
		t.Error(err)
	}
}
