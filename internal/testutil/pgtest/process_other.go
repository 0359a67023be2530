//go:build !unix

package pgtest

import (
	"errors"
	"os"
	"syscall"
)

var errNotUnix = errors.New("the tests start it only on Unix")

type account struct{}

func unprivileged() (account, error) { return account{}, errNotUnix }

func (account) attributes() *syscall.SysProcAttr { return nil }

func (account) own(string) error { return errNotUnix }

func quit(*os.Process) error { return errNotUnix }

func killFamily(*os.Process) error { return errNotUnix }
