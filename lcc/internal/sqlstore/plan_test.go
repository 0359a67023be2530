package sqlstore_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// SQLite is easily led to use the index only for the state, and then sorts all machines for each page.
func TestAListingOnSQLiteStartsAtItsCursor(t *testing.T) {
	t.Parallel()
	s := newSite(t, "sqlite")
	p := s.open()
	var listing atomic.Pointer[sqlstore.Statement]
	p.intercept(func(tx *sqlstore.Tx, run func() error) error {
		listing.Store(tx.Statements[0])
		return run()
	})
	backendtest.List(t, p.Open("p", "a"), backend.Active)

	explain := &sqlstore.Statement{SQL: "explain query plan " + listing.Load().SQL, Args: listing.Load().Args}
	s.check(p.db.Transact(t.Context(), &sqlstore.Tx{Mode: sqlstore.ReadOnly, Statements: []*sqlstore.Statement{explain}}))
	plan, _ := explain.Rows[0][3].(string)
	if !strings.Contains(plan, "(endpoint=? AND state=? AND conversation>?)") {
		t.Errorf("the plan is %v", explain.Rows)
	}
}
