package lccpostgres

import (
	"log/slog"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/sqlnode"
)

// An Option configures a node.
type Option func(*config)

type config = sqlnode.Config

// WithPrefix sets what the names of all tables begin with, so that several applications can share a
// database. Nodes talk only to those with the same prefix. It has up to 40 of a-z, 0-9 and _, and
// begins with a letter. The default is "lcc".
func WithPrefix(prefix string) Option { return sqlnode.WithPrefix(prefix) }

// WithoutCreatingTables makes it an error if the tables are missing or of an older version.
// It is for programs that only inspect and operate, in which a mistyped name must leave no trace.
func WithoutCreatingTables() Option { return sqlnode.WithoutCreatingTables }

// WithLogger says where trouble with the database and the failures of served machines are logged.
// Trouble is logged at most once in 10 seconds. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return sqlnode.WithLogger(logger) }

// WithNodeOptions passes options to the node, as [lcc.NewNode] takes them.
func WithNodeOptions(opts ...lcc.Option) Option { return sqlnode.WithNodeOptions(opts) }

func configure(opts []Option) config { return sqlnode.Configure("lccpostgres", opts) }
