package sqlstore

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
)

// A Config holds the options of a backend.
type Config struct {
	// Name is that of the public package, with which errors and log messages begin.
	Name   string
	Prefix string
	Logger *slog.Logger
	// CreatesNothing makes it an error if the tables are missing or of an older version.
	CreatesNothing bool
	// SynchronousNormal has no commit wait for the disk. Only SQLite offers it.
	SynchronousNormal bool
}

// DefaultConfig returns the options of a package that has been given none.
func DefaultConfig(name string) Config {
	return Config{Name: name, Prefix: "lcc", Logger: slog.Default()}
}

// The prefix is the only text of a user that becomes part of a statement. It has no capitals,
// since SQLite does not tell them apart, and is short, since Postgres cuts a name at 63 bytes.
var validPrefix = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)

// Check says what is wrong with the options.
func (c Config) Check() error {
	switch {
	case !validPrefix.MatchString(c.Prefix):
		return c.Wrap(fmt.Errorf("got prefix %q, want up to 40 of a-z, 0-9 and _, beginning with a letter", c.Prefix))
	case c.Logger == nil:
		return c.Wrap(errors.New("the logger is nil"))
	}
	return nil
}

// Wrap puts the name of the package before an error, unless that is nil.
func (c Config) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", c.Name, err)
}
