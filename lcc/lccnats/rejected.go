package lccnats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A Rejection is input that an agent has set aside. A name that takes more than 100 bytes in a subject
// is given as the digest that stands for it there, unless the filter spells it out.
type Rejection struct {
	Time     time.Time
	Protocol string
	// From is empty if the sender is not known. It is a hint and no proof, since
	// any user can have an answer of the server sent under another's name.
	From, To lcc.ID
	Reason   string
	// Data is the first 64 KiB of the input, which took Size bytes. It may be any bytes.
	Size int
	Data []byte
}

// A RejectedFilter selects input that was set aside. Its zero value selects the first page of all.
type RejectedFilter struct {
	Protocol string
	// Agent is the receiver.
	Agent lcc.ID
	// Cursor is the Next of the page before.
	Cursor string
}

// A RejectedPage holds rejections, oldest first. Next is empty on the last page.
type RejectedPage struct {
	Rejections []Rejection
	Next       string
}

// Rejected returns a page of the input that was set aside. It changes nothing, and needs an operator's
// rights, since all agents share that stream. Of the options, only [WithPrefix], [WithDomain] and [WithLogger] matter.
func Rejected(ctx context.Context, conn *nats.Conn, filter RejectedFilter, opts ...Option) (RejectedPage, error) {
	client, err := openAsOperator(ctx, conn, opts)
	if err != nil {
		return RejectedPage{}, err
	}
	defer client.Close()
	page, err := readRejected(ctx, client, filter)
	switch {
	case err == nil:
		return page, nil
	case errors.Is(err, jetstream.ErrStreamNotFound):
		err = client.Missing(client.Names.RejectedStream())
	case errors.Is(err, nats.ErrPermissionViolation):
		err = fmt.Errorf("only an operator may read the input that was set aside: %w", err)
	}
	return RejectedPage{}, err
}

func readRejected(ctx context.Context, client *streams.Client, filter RejectedFilter) (page RejectedPage, _ error) {
	from, err := strconv.ParseUint(cmp.Or(filter.Cursor, "1"), 10, 64)
	if err != nil || from == 0 {
		return page, fmt.Errorf("lccnats: the cursor %.40q is not the Next of a page", filter.Cursor)
	}
	name := client.Names.RejectedStream()
	stream, err := client.FindStream(ctx, name)
	if err != nil {
		return page, err
	}
	subjects := client.Names.Rejected() + tokenOrAny(filter.Protocol) + "." + tokenOrAny(filter.Agent) + ".*"
	for len(page.Rejections) < streams.PageSize {
		var msg *jetstream.RawStreamMsg
		err := client.Persist(ctx, "read the stream "+name, func() error {
			return client.UnlessRefused(ctx, name, func(ctx context.Context) (err error) {
				msg, err = client.GetFrom(ctx, stream, subjects, from)
				return err
			})
		})
		if err != nil || msg.Sequence == 0 {
			return page, err
		}
		page.Rejections = append(page.Rejections, parseRejection(client.Names, msg, filter))
		from = msg.Sequence + 1
	}
	page.Next = strconv.FormatUint(from, 10)
	return page, nil
}

func tokenOrAny[T ~string](name T) string {
	if name == "" {
		return "*"
	}
	return names.Token(name)
}

func parseRejection(prefix names.Prefix, msg *jetstream.RawStreamMsg, filter RejectedFilter) Rejection {
	protocol, rest, _ := strings.Cut(strings.TrimPrefix(msg.Subject, prefix.Rejected()), ".")
	to, from, _ := strings.Cut(rest, ".")
	reason, size := frames.ReadRejection(msg.Header, msg.Data)
	return Rejection{
		Time:     msg.Time,
		Protocol: cmp.Or(filter.Protocol, nameOrToken(protocol)),
		From:     lcc.ID(nameOrToken(from)),
		To:       cmp.Or(filter.Agent, lcc.ID(nameOrToken(to))),
		Reason:   reason,
		Size:     size,
		Data:     msg.Data,
	}
}

func nameOrToken(t string) string {
	name, err := names.FromToken(t)
	if err != nil && t != names.Token("") {
		return t
	}
	return name
}
