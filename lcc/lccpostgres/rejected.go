package lccpostgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lccgen/lccgen/lcc/internal/postgresdb"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

type (
	// A Rejection is input that an agent has set aside. It has the fields Time, Protocol, From, To
	// and Reason. Data is the first 64 KiB of the input, which took Size bytes.
	Rejection = sqlstore.Rejection
	// A RejectedFilter selects rejections by their Protocol and by the Agent that received them.
	// Its Cursor is the Next of the page before. The zero value selects the first page of all.
	RejectedFilter = sqlstore.RejectedFilter
	// A RejectedPage holds Rejections, oldest first. Its Next is empty on the last page.
	RejectedPage = sqlstore.RejectedPage
)

// Rejected returns a page of the input that was set aside. It creates and changes nothing.
// Of the options, only [WithPrefix] and [WithLogger] matter.
func Rejected(ctx context.Context, pool *pgxpool.Pool, filter RejectedFilter, opts ...Option) (RejectedPage, error) {
	c := configure(opts)
	c.Store.CreatesNothing = true
	b, err := postgresdb.Borrow(ctx, pool, c.Store)
	if err != nil {
		return RejectedPage{}, err
	}
	defer b.Close()
	return b.Rejected(ctx, filter)
}
