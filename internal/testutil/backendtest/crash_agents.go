package backendtest

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

const managerID lcc.ID = "manager"

var bidderIDs = []lcc.ID{"ada", "ben", "cy"}

// A plan is what the bidders do in one contract net. Every process derives it from the seed.
type plan struct {
	prices      map[lcc.ID]int64 // those without one refuse
	silent      lcc.ID           // if set, only the manager's timer ends the bidding
	winnerFails bool
}

func planOf(seed uint64, net int) plan {
	random := rand.New(rand.NewPCG(seed, uint64(net)))
	p := plan{prices: map[lcc.ID]int64{}, winnerFails: random.IntN(10) == 0}
	for i, rank := range random.Perm(len(bidderIDs)) {
		if random.IntN(4) != 0 {
			p.prices[bidderIDs[i]] = int64(100 + rank)
		}
	}
	if random.IntN(20) == 0 {
		p.silent = bidderIDs[random.IntN(len(bidderIDs))]
	}
	return p
}

// A record is one handler call, or the return of RunManager.
type record struct {
	Net   int
	Agent lcc.ID
	Call  string
	Peer  lcc.ID
	Key   string
	Value string
}

func netOf(ctx context.Context) int {
	net, _ := strconv.Atoi(lcc.Info(ctx).Conversation)
	return net
}

func note(ctx context.Context, call string, peer lcc.ID, value any) {
	info := lcc.Info(ctx)
	printLine(record{netOf(ctx), info.Agent, call, peer, info.CallKey(), fmt.Sprint(value)})
}

func noteEnd(ctx context.Context, result string, err error) {
	if err != nil {
		result = err.Error()
	}
	note(ctx, "end", "", result)
}

func describe(r cnet.ManagerResult) string { return fmt.Sprint(r.Outcome, " ", r.Reports) }

type manager struct{ cnet.ManagerHooks }

func (manager) Choose(ctx context.Context, task lcc.Term, bids []cnet.Bid) ([]lcc.ID, error) {
	note(ctx, "choose", "", task)
	if len(bids) == 0 {
		return nil, nil
	}
	best := slices.MinFunc(bids, func(a, b cnet.Bid) int { return a.Proposal.Compare(b.Proposal) })
	return []lcc.ID{best.Bidder}, nil
}

func (manager) WantsToCancel(context.Context) (bool, error) { return false, nil }

func (manager) OnPropose(ctx context.Context, from lcc.ID, m cnet.Propose) error {
	note(ctx, "answer", from, m)
	return nil
}

func (manager) OnRefuse(ctx context.Context, from lcc.ID, m cnet.Refuse) error {
	note(ctx, "answer", from, m)
	return nil
}

func (manager) OnInform(ctx context.Context, from lcc.ID, m cnet.Inform) error {
	note(ctx, "report", from, m)
	return nil
}

func (manager) OnFailure(ctx context.Context, from lcc.ID, m cnet.Failure) error {
	note(ctx, "report", from, m)
	return nil
}

func (manager) OnEnd(ctx context.Context, r cnet.ManagerResult, err error) {
	noteEnd(ctx, describe(r), err)
}

type bidder struct {
	cnet.BidderHooks
	childConfig
}

func (b bidder) Consider(ctx context.Context, s cnet.BidderConsider) (cnet.BidderConsiderMove, error) {
	p := planOf(b.Seed, netOf(ctx))
	if p.silent == b.ID {
		return s.Wait(), nil
	}
	price, bids := p.prices[b.ID]
	if bids {
		return s.Propose(lcc.Int(price)), nil
	}
	return s.Refuse(lcc.Atom("busy")), nil
}

func (b bidder) Work(ctx context.Context, s cnet.BidderWork) (cnet.BidderWorkMove, error) {
	note(ctx, "work", "", s.Task)
	if planOf(b.Seed, netOf(ctx)).winnerFails {
		return s.Failure(s.Task), nil
	}
	return s.Inform(s.Task), nil
}

func (bidder) Abandon(context.Context, lcc.Term) (bool, error) { return false, nil }

func (bidder) OnCFP(ctx context.Context, _ lcc.ID, m cnet.CFP) error {
	note(ctx, "cfp", "", m.Task)
	return nil
}

func (bidder) OnAcceptProposal(ctx context.Context, _ lcc.ID, _ cnet.AcceptProposal) error {
	note(ctx, "verdict", "", "accept")
	return nil
}

func (bidder) OnRejectProposal(ctx context.Context, _ lcc.ID, m cnet.RejectProposal) error {
	note(ctx, "verdict", "", m.Reason)
	return nil
}

func (bidder) OnEnd(ctx context.Context, r cnet.BidderResult, err error) {
	noteEnd(ctx, string(r.Outcome), err)
}

// runAgent serves an agent until its input ends. A manager runs each net whose number it reads there.
func runAgent(d Driver, c childConfig) error {
	ctx := context.Background()
	node, err := d.NewNode(ctx, c.Config)
	// The server may be down just now, and a supervisor would start the process again.
	for deadline := time.Now().Add(Patience); err != nil; node, err = d.NewNode(ctx, c.Config) {
		if time.Now().After(deadline) {
			return err
		}
		c.Logger.Warn("the agent cannot start", "error", err)
		time.Sleep(moment)
	}
	if c.ID == managerID {
		_, err = cnet.ServeManager(ctx, node, c.ID, manager{}, lcc.Term{}, time.Time{})
	} else {
		_, err = cnet.ServeBidder(ctx, node, c.ID, bidder{childConfig: c})
	}
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		net, err := strconv.Atoi(lines.Text())
		if err != nil {
			return err
		}
		go runNet(ctx, node, c.Seed, net)
	}
	return lines.Err()
}

func runNet(ctx context.Context, node *lcc.Node, seed uint64, net int) {
	deadline := time.Now().Add(time.Hour)
	if planOf(seed, net).silent != "" {
		deadline = time.Now().Add(2 * time.Second)
	}
	result, err := cnet.RunManager(ctx, node, managerID, manager{}, cnet.Cast{Bidder: bidderIDs},
		lcc.Int(int64(net)), deadline, lcc.WithConversation(strconv.Itoa(net)), lcc.WithAttach())
	r := record{Net: net, Agent: managerID, Call: "return", Value: describe(result)}
	if err != nil {
		r.Value = err.Error()
	}
	printLine(r)
}
