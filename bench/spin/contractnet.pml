/* The behaviour of testdata/check/contractnet.lcc, for 8 bidders.
   A deadlock is an invalid end state. Prices are left out, as lccgen does not track them. */

#define N 8

mtype = { cfp, propose, refuse, accept, reject, inform, failure };

/* One channel for each pair and direction. Neither side ever has more than two messages in flight. */
chan down[N] = [2] of { mtype };
chan up[N] = [2] of { mtype };

/* What the manager knows of each bidder stands for its lists Silent and Offers; of Winners it keeps the length. */
#define DONE 0
#define SILENT 1
#define OFFERED 2

proctype bidder(chan inbox, outbox) {
	xr inbox;
	xs outbox;

	inbox?cfp;
	if
	:: outbox!propose;
		if
		:: inbox?accept;
			if
			:: outbox!inform
			:: outbox!failure
			fi
		:: inbox?reject
		fi
	:: outbox!refuse
	fi;
end:	do
	:: inbox?reject /* late */
	od
}

/* The xr and xs hints do not apply to elements of an array, so the manager's steps are spelt out for each bidder. */
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define OWN(b) chan to##b = down[b]; chan from##b = up[b]; xs to##b; xr from##b;
#define CALL(b) to##b!cfp;
#define COLLECT(b) \
	:: from##b?propose -> status[b] = OFFERED; awaited-- \
	:: from##b?refuse -> status[b] = DONE; awaited--
/* Late messages are thrown away, as lccgen does, so that they do not tell states apart.
   Testing for an empty channel would void the hints; waiting is harmless, as every bidder answers. */
#define DISMISS(b) \
	if \
	:: status[b] == SILENT -> status[b] = DONE; to##b!reject; from##b?_ \
	:: else \
	fi;
#define AWARD(b) \
	if \
	:: status[b] == OFFERED -> status[b] = DONE; awaited++; to##b!accept \
	:: status[b] == OFFERED -> status[b] = DONE; to##b!reject \
	:: else \
	fi;
#define RESULT(b) \
	:: from##b?inform -> awaited-- \
	:: from##b?failure -> awaited--

proctype manager() {
	byte status[N] = SILENT;
	byte awaited = N;
	EACH(OWN)

	EACH(CALL)
	do
	EACH(COLLECT)
	:: awaited = 0; break /* all have answered, or the deadline has passed */
	od;
	EACH(DISMISS)
	EACH(AWARD)
	do
	EACH(RESULT)
	:: awaited == 0 -> break
	od
}

init {
	byte i;
	atomic {
		run manager();
		for (i : 0 .. N - 1) {
			run bidder(down[i], up[i])
		}
	}
}
