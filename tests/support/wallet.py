"""A presence whose wallet has funds on the devnet, and a policy."""

import pytest

from support.daemon import eventually

USDC = 10**6
ETH = 10**18


class Funded:
    """Ada's client, with 10 ETH and 10,000 USDC. "my safe" is a payee, and above 50 USDC she has to ask."""

    def __init__(self, client, devnet, rpc_url=None):
        self.client, self.devnet = client, devnet
        self.safe = devnet.address()
        self.address = client.wallet.create("devnet", rpc_url=rpc_url)["address"]
        devnet.fund(self.address, "10 ETH", "10000 USDC")
        self.set_policy()

    def __getattr__(self, name):
        return getattr(self.client, name)

    def policy(self, **changes):
        return {
            "per_tx_cap": "400 USDC",
            "daily_cap": "1000 USDC",
            "confirm_over": "50 USDC",
            "daily_fee_cap": "0.02 ETH",
            "allow": ["transfer", "swap", "approve", "sign"],
            "allowlist": ["uniswap"],
            "deny": ["approve:unlimited"],
            "payees": {"my safe": self.safe},
            **changes,
        }

    def set_policy(self, **changes):
        self.wallet.set_policy(self.policy(**changes))

    def paid(self, token="USDC"):
        """What the safe has, in base units."""
        return self.devnet.balance(self.safe, token)

    def nonce(self):
        return int(self.devnet.rpc("eth_getTransactionCount", self.address, "pending"), 16)

    def spent(self):
        return self.wallet.status()["spending"]["spent"]

    def logged(self, type):
        return [event.data for event in self.events(after=0, follow=False) if event.type == type]

    def ended(self, id):
        eventually(lambda: self.wallet.payment(id)["status"] not in ("held", "pending"))
        return self.wallet.payment(id)


@pytest.fixture
def funded(devnet, ada):
    return Funded(ada, devnet)
