package lccnats

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/volatile"
)

// costliestHeaders are as many as a node allows, with the shortest names.
func costliestHeaders() map[string]string {
	headers := map[string]string{}
	for c := range 128 {
		headers[string(rune(c))] = ""
	}
	for c := range (1024 - 128) / 2 {
		headers[string(rune(128+c))] = ""
	}
	return headers
}

func withHeaders(p backend.Packet, headers map[string]string) backend.Packet {
	p.Headers = headers
	return p
}

func TestPacketsWithTheirOwnHeadersShareAMessage(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		conn := natstest.Start(t).Connect(t)
		network := open(conn)
		in := listen(t, network, "bob")
		seen := must(conn.SubscribeSync("lcc.*.p.bob.ann"))
		packets := []backend.Packet{withHeaders(packet("ann", "bob", "awkward"), awkwardHeaders), packet("ann", "bob", "bare")}
		for i := len(packets); i < frames.MaxPackets; i++ {
			packets = append(packets, withHeaders(packet("ann", "bob", fmt.Sprint(i)), map[string]string{"trace": fmt.Sprint(i)}))
		}
		publish(t, network, packets...)
		for _, p := range packets {
			in.ExpectPacket(t, p).Done()
		}
		n := len(frames.Split(must(seen.NextMsg(patience)).Data))
		if n != len(packets) {
			t.Errorf("the first message has %d packets, want %d", n, len(packets))
		}
	})
}

func TestHeadersKeepWithinMaxPayload(t *testing.T) {
	t.Parallel()
	for _, config := range []string{"", "max_payload: 8192"} {
		eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
			network := open(natstest.StartWith(t, config).Connect(t))
			in := listen(t, network, "bob")
			largest := strings.Repeat("x", network.MaxPacket())
			packets := []backend.Packet{withHeaders(packet("ann", "bob", largest), costliestHeaders())}
			for i := range frames.MaxPackets {
				packets = append(packets, withHeaders(packet("ann", "bob", fmt.Sprint(i)), costliestHeaders()))
			}
			publish(t, network, packets...)
			for _, p := range packets {
				in.ExpectPacket(t, p).Done()
			}

			// The sender's id leaves no room for them.
			crowded := packet(lcc.ID(strings.Repeat("A", 1024)), "bob", largest)
			publish(t, network, withHeaders(crowded, costliestHeaders()))
			in.ExpectPacket(t, crowded).Done()
		})
	}
}

func TestMalformedHeadersLoseNoMessage(t *testing.T) {
	t.Parallel()
	eachNetwork(t, func(t *testing.T, open func(*nats.Conn) backend.Network) {
		conn := natstest.Start(t).Connect(t)
		network := open(conn)
		in := listen(t, network, "bob")
		root := "lcc.msg."
		_, ok := network.(*volatile.Network)
		if ok {
			root = "lcc.live."
		}
		good := map[string]string{"a": "b"}
		huge := base64.StdEncoding.EncodeToString(frames.JoinFields([][]byte{[]byte("a"), make([]byte, 3000)}))
		for _, bad := range []string{"", "0", "x y", "0 !", "0 AWE=", "0 /w==", "-1 AWEBYg==", "99 AWEBYg==", "0 " + huge} {
			header := nats.Header{"Lcc-Headers": {bad, "1 AWEBYg=="}}
			if err := conn.PublishMsg(&nats.Msg{Subject: root + "p.bob.ann", Header: header, Data: []byte("first\x1esecond")}); err != nil {
				t.Fatal(err)
			}
			in.ExpectPacket(t, packet("ann", "bob", "first")).Done()
			in.ExpectPacket(t, withHeaders(packet("ann", "bob", "second"), good)).Done()
		}
	})
}
