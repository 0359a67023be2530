package interop_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
)

func lab(name string) acl.Agent {
	return acl.Agent{Name: name + "@lab", Addresses: []string{"http://127.0.0.1:27778/acc"}}
}

var goAgent = acl.Agent{Name: "g@go", Addresses: []string{"http://127.0.0.1:27779/acc"}}

type conversation struct{ protocol, id string }

func (c conversation) reply(act, from, to, replyWith, inReplyTo, content string) *acl.Message {
	return &acl.Message{
		Act: act, Sender: lab(from), Receivers: []acl.Agent{lab(to)}, Content: content,
		Language: "fipa-sl", Ontology: "shipping", Protocol: c.protocol, ConversationID: c.id,
		ReplyWith: replyWith, InReplyTo: inReplyTo,
	}
}

// opening is a first message, whose deadline counts from 06:48.
func (c conversation) opening(act, replyWith string, deadline time.Duration, content string) *acl.Message {
	m := c.reply(act, "init", "r0", replyWith, "", content)
	m.Receivers[0].Addresses = nil
	m.ReplyBy = time.Date(2027, 1, 2, 6, 48, 0, 0, time.UTC).Add(deadline)
	return m
}

// expected returns the messages in the order of their files' names.
func expected() []*acl.Message {
	const ms = time.Millisecond
	net := conversation{"fipa-contract-net", "C1009134700_init_1798872475858_0"}
	ref := conversation{"fipa-query", "C116774230_init_1798872476001_1"}
	test := conversation{"fipa-query", "C2078607240_init_1798872476021_2"}
	lost := conversation{"fipa-query", "C1842629295_init_1798872476042_3"}
	return []*acl.Message{
		net.opening("cfp", "R1798872475884_0", 5850*ms, `((ship box7 "Leith Walk"))`),
		net.reply("refuse", "r3", "init", "init@lab1798872475929", "R1798872475895_3", "((busy))"),
		net.reply("not-understood", "r4", "init", "init@lab1798872475913", "R1798872475896_4", "((unknown-ontology shipping))"),
		net.reply("propose", "r0", "init", "init@lab1798872475941", "R1798872475884_0", "((price 10))"),
		net.reply("reject-proposal", "init", "r2", "r2@lab1798872475962", "init@lab1798872475925", ""),
		net.reply("accept-proposal", "init", "r0", "R1798872475983_0", "init@lab1798872475941", ""),
		net.reply("inform", "r0", "init", "init@lab1798872475988", "R1798872475983_0", "((done (ship box7)))"),
		net.reply("failure", "r1", "init", "init@lab1798872475988", "R1798872475983_1", `((error "truck broke"))`),
		ref.opening("query-ref", "R1798872476001_0", 6000*ms, "((iota ?x (stock box7 ?x)))"),
		ref.reply("agree", "r0", "init", "init@lab1798872476002", "R1798872476001_0", ""),
		ref.reply("inform", "r0", "init", "init@lab1798872476002", "R1798872476001_0", "((= (iota ?x (stock box7 ?x)) 3))"),
		test.opening("query-if", "R1798872476021_0", 6014*ms, "((in-stock box9))"),
		test.reply("refuse", "r0", "init", "init@lab1798872476026", "R1798872476021_0", "((not-authorised))"),
		lost.reply("failure", "ams", "init", "init@lab1798872476050", "R1798872476042_0",
			`( (action ( agent-identifier :name init@lab  :addresses (sequence http://127.0.0.1:27778/acc )) (ACLMessage) )`+
				` (MTS-error ( agent-identifier :name nobody@lab )`+
				` (internal-error "Agent not found: getContainerID() failed to find agent nobody@lab")) )`),
		{
			Act: "propose", Sender: lab("r"), Receivers: []acl.Agent{goAgent}, Content: "10",
			Protocol: "fipa-contract-net", ConversationID: "ka", ReplyWith: "g@go1798872695108",
		},
	}
}

func read(path string) (*acl.Message, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(path, ".acl") {
		return acl.Parse(data)
	}
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	m, to, err := mtp.ReadRequest(request)
	if err == nil && !reflect.DeepEqual(to, []acl.Agent{goAgent}) {
		err = fmt.Errorf("got receivers %v, want %v", to, goAgent)
	}
	return m, err
}

func TestMessagesCapturedFromJADEAreRead(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(shared(t, "fipa-acl"), "*"))
	want := expected()
	if err != nil || len(paths) != len(want) {
		t.Fatalf("got %d samples, %v, want %d", len(paths), err, len(want))
	}
	for i, path := range paths {
		if got, err := read(path); err != nil || !reflect.DeepEqual(got, want[i]) {
			t.Errorf("%s:\ngot  %+v, %v\nwant %+v", path, got, err, want[i])
		}
	}
}
