package parcels_test

import (
	"context"
	"errors"
	"log/slog"
	"math/big"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/lccgen/lccgen/internal/e2e/parcels"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
	"github.com/lccgen/lccgen/lcc/lcctest"
)

// newLabel returns a message with a field that this program does not know, as one from a newer peer would have.
func newLabel() *apipb.Api {
	label := &apipb.Api{Name: "express"}
	label.ProtoReflect().SetUnknown([]byte{15 << 3, 7})
	return label
}

func newParcel() parcels.Parcel {
	return parcels.Parcel{
		Scans:  map[string]*timestamppb.Timestamp{"gate": timestamppb.New(time.Unix(1e9, 5))},
		Fees:   map[string]big.Int{"duty": *big.NewInt(1990)},
		Weight: new(big.Float).SetPrec(200).Quo(big.NewFloat(1), big.NewFloat(3)),
	}
}

// A depot keeps a message in its state from one step to the next.
type depot struct {
	parcels.DepotHooks
	lcc.Stored[*apipb.Api]
}

func (d *depot) OnShip(_ context.Context, _ lcc.ID, msg parcels.Ship) error {
	d.State = msg.Label
	return nil
}

func (d *depot) OnSign(context.Context, lcc.ID, parcels.Sign) error {
	if !proto.Equal(d.State, newLabel()) {
		return lcc.Permanent(errors.New("the stored label has changed"))
	}
	return nil
}

func ship(t testing.TB, node *lcc.Node, parcel parcels.Parcel) (parcels.SenderResult, error) {
	newDepot := func(context.Context) (parcels.DepotHandler, error) { return new(depot), nil }
	if _, err := parcels.ServeDepotFunc(t.Context(), node, "depot", newDepot); err != nil {
		t.Fatal(err)
	}
	return parcels.RunSender(t.Context(), node, "ann", parcels.SenderHooks{}, parcels.Cast{Depot: "depot"}, newLabel(), parcel, nil)
}

func comesBack(t testing.TB, node *lcc.Node) {
	sent := newParcel()
	result, err := ship(t, node, sent)
	if err != nil {
		t.Fatal(err)
	}
	got, duty := result.Returned, result.Returned.Fees["duty"]
	if !proto.Equal(got.Scans["gate"], sent.Scans["gate"]) || got.Scans["gate"] == sent.Scans["gate"] ||
		duty.Int64() != 1990 || got.Weight.Cmp(sent.Weight) != 0 || got.Weight.Prec() != 200 || got.Customs != nil {
		t.Errorf("%v came back as %v", sent, got)
	}
}

func onEveryNetwork(t *testing.T, test func(testing.TB, *lcc.Node)) {
	quiet := lcc.WithLogger(slog.New(slog.DiscardHandler))
	for name, open := range map[string]func(*testing.T) (*lcc.Node, error){
		"SQLite": func(t *testing.T) (*lcc.Node, error) {
			return lccsqlite.Open(t.Context(), filepath.Join(t.TempDir(), "lcc.db"), lccsqlite.WithNodeOptions(quiet))
		},
		"NATS": func(t *testing.T) (*lcc.Node, error) {
			return lccnats.NewNode(t.Context(), natstest.Start(t).Connect(t), lccnats.WithNodeOptions(quiet))
		},
		"volatile": func(t *testing.T) (*lcc.Node, error) {
			return lccnats.NewVolatileNode(t.Context(), natstest.Start(t).Connect(t), lccnats.WithNodeOptions(quiet))
		},
	} {
		t.Run(name, func(t *testing.T) {
			node, err := open(t)
			if err != nil {
				t.Fatal(err)
			}
			defer node.Close()
			test(t, node)
		})
	}
}

func TestInProcess(t *testing.T) {
	node := lcc.NewNode()
	defer node.Close()
	comesBack(t, node)
}

func TestAcrossRestarts(t *testing.T) {
	if report := lcctest.Explore(t, comesBack); len(report.Unstorable) > 0 {
		t.Error(report)
	}
}

func TestOnANetwork(t *testing.T) { onEveryNetwork(t, comesBack) }

func TestTheSenderHearsOfAValueThatWouldChange(t *testing.T) {
	onEveryNetwork(t, func(t testing.TB, node *lcc.Node) {
		_, err := ship(t, node, parcels.Parcel{Customs: []byte(`{"value": 12}`)})
		if !errors.Is(err, lcc.ErrNotPortable) || !strings.Contains(err.Error(), "Item is not portable: at Customs: ") {
			t.Errorf("got %v", err)
		}
	})
}
