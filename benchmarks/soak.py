"""The long soak: presences chat, wake and pay while daemons are killed and paused and PostgreSQL restarts."""

import argparse
import sys
import tempfile

from benchmarks.replay import report
from support import devnet
from support.postgres import Postgres
from support.soak import Soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--seed", type=int, default=3)
    options = vars(parser.parse_args())
    met = []
    with devnet.started() as chain, Postgres() as server:
        for title, postgres in (("two workers on PostgreSQL", server), ("one daemon on SQLite", None)):
            with tempfile.TemporaryDirectory() as home:
                soak = Soak(home, chain, postgres=postgres, **options)
                faults = soak.run()
            print(*faults, sep="\n", end="\n" if faults else "")
            met.append(report(f"Soak, {title}", {**soak.counts, "faults": len(faults)}, {"faults": (0, 0)}))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
