package mtp

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/lccgen/lccgen/lcc/acl"
)

const stringRepresentation = "fipa.acl.rep.string.std"

type envelope struct {
	XMLName xml.Name `xml:"envelope"`
	Params  []params `xml:"params"`
}

type params struct {
	Index          int        `xml:"index,attr"`
	To             []xmlAgent `xml:"to>agent-identifier"`
	From           xmlAgent   `xml:"from>agent-identifier"`
	Representation string     `xml:"acl-representation"`
	Length         string     `xml:"payload-length"`
	Charset        string     `xml:"payload-encoding"`
	Date           string     `xml:"date"`
	Intended       []xmlAgent `xml:"intended-receiver>agent-identifier"`
}

type xmlAgent struct {
	Name      string   `xml:"name"`
	Addresses []string `xml:"addresses>url"`
}

func (x xmlAgent) agent() acl.Agent {
	a := acl.Agent{Name: strings.TrimSpace(x.Name)}
	for _, address := range x.Addresses {
		a.Addresses = append(a.Addresses, strings.TrimSpace(address))
	}
	return a
}

// parseEnvelope returns the current parameters. Each platform on the way may have added a set
// with a higher index, which overrides the parameters that it names.
func parseEnvelope(data []byte) (params, error) {
	if !utf8.Valid(data) { // JADE writes Latin-1, and does not say so
		data, _ = charmap.ISO8859_1.NewDecoder().Bytes(data) // which has a character for every byte
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	// Whatever charset is declared, the text is UTF-8 by now.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var e envelope
	if err := decoder.Decode(&e); err != nil {
		return params{}, err
	}
	slices.SortStableFunc(e.Params, func(a, b params) int { return cmp.Compare(a.Index, b.Index) })
	var current params
	for _, p := range e.Params {
		if len(p.To) > 0 {
			current.To = p.To
		}
		if len(p.Intended) > 0 {
			current.Intended = p.Intended
		}
		if p.From.Name != "" {
			current.From = p.From
		}
		current.Representation = cmp.Or(strings.TrimSpace(p.Representation), current.Representation)
		current.Charset = cmp.Or(strings.TrimSpace(p.Charset), current.Charset)
	}
	return current, nil
}

func formatEnvelope(from, to acl.Agent, payloadLength int) ([]byte, error) {
	for _, a := range []acl.Agent{from, to} {
		if a.Name == "" {
			return nil, fmt.Errorf("the sender and the receiver need names, got %q and %q", from.Name, to.Name)
		}
		for _, s := range append([]string{a.Name}, a.Addresses...) {
			if s != strings.TrimSpace(s) || strings.ContainsFunc(s, unfitForXML) {
				return nil, fmt.Errorf("an envelope cannot hold the name or address %q", s)
			}
		}
	}
	receiver := []xmlAgent{{to.Name, to.Addresses}}
	text, err := xml.Marshal(envelope{Params: []params{{
		Index:          1,
		To:             receiver,
		From:           xmlAgent{from.Name, from.Addresses},
		Representation: stringRepresentation,
		Length:         fmt.Sprint(payloadLength),
		Charset:        "UTF-8", // JADE assumes ASCII
		Date:           envelopeDate(time.Now()),
		Intended:       receiver, // without it JADE answers 200 and drops the message
	}}})
	if err != nil {
		return nil, err
	}
	// JADE reads the envelope as Latin-1, so all but ASCII goes as character references.
	ascii := []byte(`<?xml version="1.0"?>` + "\n")
	for _, r := range string(text) {
		if r > unicode.MaxASCII {
			ascii = fmt.Appendf(ascii, "&#%d;", r)
		} else {
			ascii = append(ascii, byte(r))
		}
	}
	return ascii, nil
}

// unfitForXML reports the control characters, and the others that package xml would silently replace.
func unfitForXML(r rune) bool { return r < ' ' || unicode.ReplacementChar <= r && r <= 0xFFFF }

// envelopeDate writes t as JADE does, with Z in place of T.
func envelopeDate(t time.Time) string {
	t = t.UTC()
	return fmt.Sprintf("%sZ%s%03d", t.Format("20060102"), t.Format("150405"), t.Nanosecond()/1e6)
}
