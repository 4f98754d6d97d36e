import pytest

from support.postgres import Postgres
from support.soak import Soak


def check(soak):
    assert soak.run() == []
    assert all(soak.counts[each] for each in ("messages", "payments", "runs", "kill", "pause")), soak.counts


@pytest.mark.timeout(420)
def test_two_workers_lose_and_repeat_nothing(home, devnet):
    with Postgres() as postgres:
        check(Soak(home, devnet, seed=1, seconds=15, postgres=postgres))


@pytest.mark.timeout(420)
def test_nor_does_one_daemon_on_sqlite(home, devnet):
    check(Soak(home, devnet, seed=2, seconds=10))
