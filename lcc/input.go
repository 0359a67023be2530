package lcc

import "errors"

// ErrMessage is returned when a machine that is driven by hand is given nil, or
// a pointer to a message in place of the message.
var ErrMessage = errors.New("lcc: not a message of this protocol")
