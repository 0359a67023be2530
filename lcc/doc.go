// Package lcc runs the state machines that lccgen generates from LCC protocols.
// It depends on nothing beyond the standard library.
//
// An application implements the handler interface of a role, and gives it to a
// generated function together with a [Node]. For a protocol with a buyer and a
// shop, ServeShop makes a shop available, RunBuyer holds one conversation and
// returns its result, and StartBuyer returns a [Handle] instead of waiting.
//
// An agent plays a role in a conversation, and its machine is the state machine that
// does so. The starter is the agent that begins, and the cast says who plays the other roles.
// The manual teaches all this with examples: begin at docs/concepts.md in the repository.
//
// # Ways to run a machine
//
// One handler works unchanged in each of these:
//
//   - [NewNode] runs machines concurrently, in real time. A handler may block,
//     and the other machines go on. It works under [testing/synctest].
//   - [NewInline] runs a whole conversation on the calling goroutine, in
//     virtual time and in the same order on every run.
//   - A generated machine type embeds a [Manual]. The caller feeds it messages
//     and the time, and collects what it sends.
//
// [NewRemote] makes a node whose agents talk over a [Network], and with a [Store]
// survive a crash. Packages lccsqlite, lccpostgres and lccnats provide both.
//
// The calls of one machine never overlap. A handler that is served for many
// conversations is called concurrently.
//
// # The life of a conversation
//
// Starting one checks the cast. A served machine is made on its first message,
// or at the start if its role can act before any. Messages are asynchronous and
// ordered per sender and receiver. One that no receive matches stays queued,
// and one to an agent that has ended is discarded.
//
// A conversation is over when each agent has ended or is idle, waiting only for
// a message that would open its role. A role that has an ending is idle only
// until it has sent or received, unless its spec says otherwise. Idle machines
// then end without an error.
// Run returns when the starter's own machine has ended; its peers may go on.
// OnEnd is called once for every machine, however it ends, with a live context.
// Peers learn of the end without waiting for it.
//
// A handler's context has the values of the starter's context, and ends when
// the machine does. [Info] says which conversation and agent it is for. A
// machine that waits on a false goal or an open decision asks again on a
// message, a timer, a peer's end or [Node.Wake].
//
// [Node.Shutdown] drains a node, and [Node.Close] cancels what is left.
//
// # Failures
//
// An error or panic in a handler, a cancelled context, or passing one of the
// [Limits] ends that machine only, with an [Error]. What it had sent is still
// delivered. A peer that waits for it gets a [PeerError], which says that it
// failed but not why. If nothing can ever move again, those who wait fail with
// [ErrDeadlock]. The failures of served machines are logged through [log/slog].
//
// A durable node first repeats a call that fails, and parks a machine that cannot go on: see [Retry].
//
// # Conversations by id
//
// Generated Submit, Host and Await functions run a conversation that no caller owns. [Node.Inspect],
// [Node.List], [Node.Cancel] and [Node.Resume] reach one by its id, on a durable node from any process.
// A handler can declare [Stored] state, and an [Interceptor] wraps its calls.
//
// # Values
//
// A [Term] is an immutable LCC value, used where a spec gives no Go type. An
// [ID] names an agent, and every generated message type is a [Message].
//
// # For generated code
//
// Generated functions call [Run], [Start], [Submit], [AwaitResult], [Serve], [Host], [Inspect], [Send] and
// [NewManual]. All else that they need is
// in package machine. [GeneratedCodeVersion2] ties generated code to this version of the runtime.
package lcc
