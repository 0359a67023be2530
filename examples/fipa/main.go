// Fipa asks an agent on another FIPA platform to do a task. That platform is a second one
// in this process, but the two share only ACL over HTTP, so it could as well be JADE.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

type customer struct{ request.InitiatorHooks }

func (customer) WantsToCancel(context.Context) (bool, error) { return false, nil }

type painter struct{ request.ParticipantHooks }

func (painter) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (painter) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	return s.Inform(lcc.Compound("done", s.Task)), nil
}

func (painter) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func listen() (net.Listener, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	return listener, "http://" + listener.Addr().String() + "/acc"
}

// join starts a platform at address that talks to the agents of one other.
func join(listener net.Listener, address, peer, peerAddress string) *lcc.Node {
	platform, err := lccfipa.New(lccfipa.Config{
		Address: address,
		Peers:   map[string]string{peer: peerAddress},
	})
	if err != nil {
		log.Fatal(err)
	}
	server := &http.Server{Handler: platform, ReadHeaderTimeout: 10 * time.Second}
	go func() { log.Fatal(server.Serve(listener)) }()
	return platform.Node()
}

func main() {
	ctx := context.Background()
	shopListener, shopAddress := listen()
	labListener, labAddress := listen()
	shop := join(shopListener, shopAddress, "lab", labAddress)
	lab := join(labListener, labAddress, "shop", shopAddress)
	defer shop.Shutdown(ctx)
	defer lab.Shutdown(ctx)

	if _, err := request.ServeParticipant(ctx, lab, "bo@lab", painter{}); err != nil {
		log.Fatal(err)
	}
	cast := request.Cast{Participant: "bo@lab"}
	result, err := request.RunInitiator(ctx, shop, "ann@shop", customer{}, cast, lcc.String("paint"))
	if err != nil {
		log.Fatal(err)
	}
	report, _ := result.Result()
	fmt.Println(result.Outcome, report)
}
