"""Whatever happens in whatever order, no 24 hours on the chain total more than the cap."""

from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bide.chain.networks import DEVNET
from bide.errors import Conflict
from bide.wallet import holds, lifecycle, receipts
from bide.wallet.ledger import Origin
from bide.wallet.requests import understood
from bide.wallet.spending import spend
from support.wallet import USDC

pytestmark = pytest.mark.database("sqlite")
DAY = timedelta(hours=24)
CAPS = {"40 USDC": 40, "0.02 ETH": 60, "90 USDC": 90}
HOURS = st.sampled_from([23.9, 24.1, 12, 0])
MOSTLY = st.sampled_from([True, True, True, False])
AMOUNTS = ["19 USDC", "0.01 ETH", "39 USDC", "9 USDC"]


class Spending(RuleBasedStateMachine):
    def __init__(self, daemon, model, devnet, seen):
        super().__init__()
        self.devnet, self.clock, self.seen = devnet, daemon.clock, seen
        self.safe = devnet.address()
        daemon.raise_presence(model, name=self.safe[:12])
        self.wallet = daemon.runtime.payments.wallet(daemon.runtime.named(self.safe[:12]))
        lifecycle.create(self.wallet, DEVNET, None, None)
        devnet.mining(True)
        devnet.fund(self.wallet.state().address, "10 ETH", "10000 USDC")
        devnet.mining(False)
        self.arrivals, self.total, self.caps_at_signing = [], 0, {}
        self.edit_policy("40 USDC", "15 USDC")

    @precondition(lambda self: not self.just_edited)
    @rule(cap=st.sampled_from([*CAPS]), over=st.sampled_from(["15 USDC", "35 USDC"]))
    def edit_policy(self, cap, over):
        self.cap, self.just_edited = CAPS[cap], True
        limits = {
            "daily_cap": cap,
            "per_tx_cap": "50 USDC",
            "confirm_over": over,
            "daily_fee_cap": "1 ETH",
        }
        policy = {**limits, "allow": ["transfer"], "allowlist": [self.safe], "hold_expires": "30h"}
        lifecycle.set_policy(self.wallet, policy)

    @rule(hours=HOURS, amounts=st.lists(st.sampled_from(AMOUNTS), min_size=2, max_size=3), mined=MOSTLY)
    def send(self, hours, amounts, mined):
        self.clock.advance(hours=hours)
        for amount in amounts:
            request = understood(f"send {amount} to {self.safe}")
            self.note(spend(self.wallet, request, Origin(source="request")))
        self.mine(mined)

    @precondition(lambda self: self.wallet.ledger.with_status("held"))
    @rule(hours=HOURS, approve=MOSTLY, mined=MOSTLY)
    def answer(self, hours, approve, mined):
        self.clock.advance(hours=hours)
        for hold in self.wallet.ledger.with_status("held"):
            with suppress(Conflict):
                payment = holds.answer(self.wallet, hold.id, approve=approve, ref=None, announce=False)
                self.seen["approved"] += payment.status == "pending"
                self.note(payment)
        self.mine(mined)

    def mine(self, mined):
        """With no block, what is pending stays so while time passes."""
        self.just_edited = False
        if not mined:
            return
        self.devnet.mine()
        total = self.devnet.balance(self.safe, "USDC") / USDC + self.devnet.balance(self.safe) * 3000 / 10**18
        if total > self.total:
            self.seen["paid"] += 1
            # Lowering the cap cannot recall what was signed under a higher one.
            self.arrivals.append((self.clock(), total - self.total, max(self.caps_at_signing.values())))
            self.total, self.caps_at_signing = total, {}
        receipts.advance_all(self.wallet)

    @invariant()
    def stays_under_the_cap(self):
        for end, _, cap in self.arrivals[-1:]:
            assert sum(size for at, size, _ in self.arrivals if at >= end - DAY) <= cap + 1e-6

    def note(self, payment):
        self.seen["capped"] += payment.rule == "daily_cap"
        if payment.status == "pending":
            self.caps_at_signing[payment.id] = self.cap

    def teardown(self):
        """Whatever came before, the cap is filled, and then tried again just inside its 24 hours."""
        self.answer(0, approve=True, mined=True)
        self.stays_under_the_cap()
        self.edit_policy("40 USDC", None)
        for hours in (24.1, 23.9):
            self.send(hours, ["39 USDC"], mined=True)
            self.stays_under_the_cap()


def test_no_day_totals_more_than_the_cap(daemon, model, devnet):
    seen = {"paid": 0, "capped": 0, "approved": 0}

    run_state_machine_as_test(
        lambda: Spending(daemon, model, devnet, seen),
        settings=settings(max_examples=5, stateful_step_count=12, phases=[Phase.generate]),
    )

    assert all(seen.values()), seen
