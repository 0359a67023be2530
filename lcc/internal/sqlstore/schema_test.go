package sqlstore_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc/backend"
)

func TestManyCreateTheSchemaAtOnce(t *testing.T) {
	onBoth(t, func(s site) {
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if _, err := s.tryOpen(); err != nil {
					s.Error(err)
				}
			})
		}
		group.Wait()
		s.awaitCount("lcc_schema", 1)
	})
}

func TestANewerSchemaIsRefusedAndKept(t *testing.T) {
	onBoth(t, func(s site) {
		backendtest.Commit(s, s.open().Open("p", "a"), backend.Change{Conversation: "c"})
		s.exec("insert into lcc_schema values (1000)")
		s.wantOpenError("schema version 1000")
		s.awaitCount("lcc_machines", 1)
	})
}

func TestAnotherApplicationsTableIsLeftAlone(t *testing.T) {
	onBoth(t, func(s site) {
		s.exec("create table lcc_packets (name text); insert into lcc_packets values ('theirs')")
		s.wantOpenError("already exists")
		s.awaitCount("lcc_packets", 1)
		s.config.CreatesNothing = true
		s.wantOpenError("lcc_schema does not exist")

		s.config.CreatesNothing = false
		s.config.Prefix = "other"
		s.open()
	})
}

func TestOnlyAPlainPrefixIsTaken(t *testing.T) {
	onBoth(t, func(s site) {
		for _, s.config.Prefix = range []string{"", "A", "1a", "a.b", "a\n", "a; drop table b", strings.Repeat("a", 41)} {
			s.wantOpenError("got prefix")
		}
		s.config.Prefix = strings.Repeat("a", 40)
		s.open()
	})
}
