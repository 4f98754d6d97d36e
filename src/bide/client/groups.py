"""The client's groups of calls, such as `client.wallet` and `client.intents`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack
from urllib.parse import quote

from bide.client.transport import Transport, given, segment
from bide.shapes import Restored, chain, wallet
from bide.shapes.channels import App, ChannelInfo, NewChannel
from bide.shapes.holds import AnyHold, HoldInfo
from bide.shapes.intents import IntentFields, IntentInfo, IntentSet, RunInfo, ScheduleInfo
from bide.shapes.page import SignInLink
from bide.shapes.space import CommandResult, FileListing, FileText, PushTarget, PushTrial, SpaceInfo
from bide.shapes.tools import SearchProvider, SearchResult, SkillInfo, SkillText, ToolServer, WebInfo


class Calls:
    def __init__(self, api: Transport) -> None:
        self._api = api


class WalletCalls(Calls):
    """A refusal by the policy raises `PolicyBlock`, and a transaction that fails raises `ChainFailed`."""

    def create(
        self, network: str, *, rpc_url: str | None = None, idempotency_key: str | None = None
    ) -> wallet.WalletInfo:
        return self._post("/wallet", given(network=network, rpc_url=rpc_url), idempotency_key)

    def status(self, *, balances: bool = True) -> wallet.WalletInfo:
        """Without `balances` it asks no node."""
        return self._api.get("/wallet", balances=balances)

    def set_node(self, rpc_url: str | None) -> wallet.WalletInfo:
        """None returns to the network's default node."""
        return self._api.call("PUT", "/wallet/node", {"rpc_url": rpc_url})

    def qr(self) -> bytes:
        """The address, as an SVG image."""
        return b"".join(self._api.download("GET", "/wallet/qr"))

    def policy(self) -> wallet.PolicyInfo:
        return self._api.get("/wallet/policy")

    def set_policy(
        self, policy: Mapping[str, Any], *, based_on: wallet.PolicyInfo | None = None
    ) -> wallet.PolicyInfo:
        return self._api.call("PUT", "/wallet/policy", policy, based_on=based_on)

    def remove_policy(self) -> None:
        self._api.call("DELETE", "/wallet/policy")

    def do(self, request: str, *, idempotency_key: str | None = None) -> wallet.Outcome:
        """A plain request, such as "send 5 USDC to my safe". With a key, repeating it pays once."""
        return self._post("/wallet/intent", {"do": request}, idempotency_key)

    def dry_run(self, request: str, *, policy: Mapping[str, Any] | None = None) -> wallet.DryRun:
        return self._api.call("POST", "/wallet/dry-run", given(do=request, policy=policy))

    def holds(self) -> list[wallet.PaymentInfo]:
        """Returns the held payments and permissions. `client.holds` has every kind."""
        return [hold for hold in self._api.get("/confirm") if "sender" in hold]

    def confirm(self, id: str, *, approve: bool, idempotency_key: str | None = None) -> wallet.Outcome:
        return self._post(f"/confirm/{segment(id)}", {"approve": approve}, idempotency_key)

    def ledger(
        self, *, limit: int = 50, before: str | None = None, all: bool = False
    ) -> list[wallet.PaymentInfo]:
        return self._api.get("/wallet/ledger", limit=limit, before=before, all=all)

    def ledger_csv(self, *, all: bool = False) -> Iterator[bytes]:
        return self._api.download("GET", "/wallet/ledger.csv", params={"all": all})

    def payment(self, id: str) -> wallet.PaymentInfo:
        return self._api.get(f"/wallet/payments/{segment(id)}")

    def approvals(self) -> list[wallet.Approval]:
        return self._api.get("/wallet/approvals")

    def revoke(self, token: str, spender: str, *, idempotency_key: str | None = None) -> wallet.Outcome:
        return self._post("/wallet/approvals/revoke", {"token": token, "spender": spender}, idempotency_key)

    def freeze(self) -> None:
        self._api.call("POST", "/wallet/freeze")

    def unfreeze(self) -> None:
        self._api.call("POST", "/wallet/unfreeze")

    def recipient(self, to: str) -> wallet.Recipient:
        """Where a withdrawal to this address or payee would go."""
        return self._api.get("/wallet/recipient", to=to)

    def withdraw(self, amount: str, to: str, *, idempotency_key: str | None = None) -> wallet.Withdrawal:
        """`amount` may also be "all USDC" or "everything"."""
        return self._post("/wallet/withdraw", {"amount": amount, "to": to}, idempotency_key)

    def rotate(self, *, idempotency_key: str | None = None) -> wallet.Sweep:
        return self._post("/wallet/rotate", None, idempotency_key)

    def sweep(self, *, idempotency_key: str | None = None) -> wallet.Sweep:
        return self._post("/wallet/sweep", None, idempotency_key)

    def export(self, passphrase: str) -> wallet.Keystores:
        return self._api.call("POST", "/wallet/export", {"passphrase": passphrase})

    def _post(self, path: str, body: Mapping[str, Any] | None, idempotency_key: str | None) -> Any:
        return self._api.call("POST", path, body, idempotency_key=idempotency_key)


class ChainCalls(Calls):
    """Wherever an address or a network is left out, it is the wallet's."""

    def tokens(
        self, address: str | None = None, *, token: str | None = None, network: str | None = None
    ) -> chain.TokensView:
        return self._api.get("/chain/tokens", address=address, token=token, network=network)

    def pools(
        self, pair: str = "ETH-USDC", *, amount: str | None = None, network: str | None = None
    ) -> chain.PoolsView:
        return self._api.get("/chain/pools", pair=pair, amount=amount, network=network)

    def positions(
        self, address: str | None = None, *, keep: bool = True, network: str | None = None
    ) -> chain.PositionsView:
        """Unless `keep` is false, the next change is measured from this reading."""
        return self._api.get("/chain/positions", address=address, keep=keep, network=network)

    def safety(self, token: str, *, network: str | None = None) -> chain.SafetyView:
        return self._api.get("/chain/safety", token=token, network=network)

    def history(
        self,
        address: str | None = None,
        *,
        hours: float | None = None,
        blocks: int | None = None,
        before: int | None = None,
        limit: int | None = None,
        network: str | None = None,
    ) -> chain.HistoryView:
        return self._api.get(
            "/chain/history",
            address=address,
            hours=hours,
            blocks=blocks,
            before=before,
            limit=limit,
            network=network,
        )

    def listed(self, *, network: str | None = None) -> list[chain.ListedToken]:
        return self._api.get("/chain/listed", network=network)

    def add_token(
        self, address: str, *, symbol: str | None = None, network: str | None = None
    ) -> chain.ListedToken:
        return self._api.call("POST", "/chain/listed", given(address=address, symbol=symbol, network=network))

    def remove_token(self, token: str, *, network: str | None = None) -> chain.ListedToken:
        return self._api.call("DELETE", f"/chain/listed/{segment(token)}", params={"network": network})

    def check(self, *, network: str | None = None) -> list[chain.Finding]:
        """Whether the node works, and has the contracts that bide expects."""
        return self._api.get("/chain/check", network=network)


class HoldCalls(Calls):
    def list(self) -> list[AnyHold]:
        """Returns the open holds of every kind that the key may see, oldest first."""
        return self._api.get("/confirm")

    def answer(
        self, id: str, *, approve: bool, also: Sequence[int] = (), idempotency_key: str | None = None
    ) -> wallet.Outcome:
        """`also` has the numbers of the hold's `choices` that a yes takes in. The first is 1."""
        body = {"approve": approve, "also": [*also]}
        return self._api.call("POST", f"/confirm/{segment(id)}", body, idempotency_key=idempotency_key)

    def forgetting(
        self, key: str | None = None, *, about: str | None = None, announce: bool = False
    ) -> HoldInfo:
        """Lists what forgetting a note or a subject would erase, as a hold. `announce` tells the owner."""
        return self._api.call("POST", "/memory/forget", given(key=key, about=about, announce=announce))


class SpaceCalls(Calls):
    """Paths are relative to the space's home."""

    def status(self) -> SpaceInfo:
        return self._api.get("/space")

    def run(self, command: str, *, idempotency_key: str | None = None) -> CommandResult:
        """A command that fails raises nothing: see its `status` and `limit`."""
        return self._api.call("POST", "/space/run", {"command": command}, idempotency_key=idempotency_key)

    def files(self, path: str = "", *, limit: int | None = None) -> FileListing:
        return self._api.get("/space/files", path=path, limit=limit)

    def text(self, path: str) -> FileText:
        return self._api.get("/space/text", path=path)

    def download(self, path: str) -> Iterator[bytes]:
        return self._api.download("GET", "/space/file", params={"path": path})

    def upload(self, path: str, content: bytes, *, replace: bool = True) -> None:
        """Without `replace`, a path that is taken raises `Conflict`."""
        headers, params = {"Content-Type": "application/octet-stream"}, {"path": path, "replace": replace}
        self._api.call("PUT", "/space/file", params=params, content=content, headers=headers)

    def allow(self, host: str) -> SpaceInfo:
        return self._api.call("POST", "/space/hosts", {"host": host})

    def deny(self, host: str) -> SpaceInfo:
        return self._api.call("DELETE", f"/space/hosts/{segment(host)}")

    def set_limits(self, **limits: float) -> SpaceInfo:
        """Takes fields of `SpaceLimits`."""
        return self._api.call("PATCH", "/space/limits", limits)

    def reset(self) -> None:
        self._api.call("DELETE", "/space")


class PushCalls(Calls):
    def all(self) -> list[PushTarget]:
        return self._api.get("/push")

    def add(self, url: str, *, name: str | None = None, brief: bool = False) -> PushTarget:
        """`url` is an Apprise URL. With `brief`, the service is not sent a message's words."""
        return self._api.call("POST", "/push", given(url=url, name=name, brief=brief))

    def test(self, id: str) -> PushTrial:
        return self._api.call("POST", f"/push/{segment(id)}/test")

    def remove(self, id: str) -> None:
        self._api.call("DELETE", f"/push/{segment(id)}")


class PageCalls(Calls):
    def invite(self) -> SignInLink:
        """A link that signs one browser in with this key's rights, if it is opened within five minutes."""
        return self._api.call("POST", "/sign-ins")

    def sign_out_everywhere(self) -> None:
        """Every browser that this key signed in."""
        self._api.call("DELETE", "/sign-ins", params={"everywhere": True})


class BackupCalls(Calls):
    def create(self, passphrase: str, *, without_lost_keys: bool = False) -> Iterator[bytes]:
        body = {"passphrase": passphrase, "without_lost_keys": without_lost_keys}
        return self._api.download("POST", "/backup", body=body)

    def restore(self, content: Iterable[bytes], passphrase: str) -> Restored:
        """Only into a daemon that holds no data."""
        headers = {"Bide-Passphrase": quote(passphrase, safe="", errors="replace")}
        return self._api.call("POST", "/restore", content=content, headers=headers)


class IntentCalls(Calls):
    def all(self) -> list[IntentInfo]:
        return self._api.get("/intents")

    def get(self, intent: str) -> IntentInfo:
        """Here and below, by its name or id."""
        return self._api.get(f"/intents/{segment(intent)}")

    def add(self, *, idempotency_key: str | None = None, **fields: Unpack[IntentFields]) -> IntentSet:
        return self._api.call("POST", "/intents", fields, idempotency_key=idempotency_key)

    def edit(self, intent: str, **fields: Unpack[IntentFields]) -> IntentSet:
        """None clears a field."""
        return self._api.call("PATCH", f"/intents/{segment(intent)}", fields)

    def remove(self, intent: str) -> None:
        self._api.call("DELETE", f"/intents/{segment(intent)}")

    def pause(self, intent: str) -> IntentInfo:
        return self._api.call("POST", f"/intents/{segment(intent)}/pause")

    def resume(self, intent: str) -> IntentSet:
        return self._api.call("POST", f"/intents/{segment(intent)}/resume")

    def run(self, intent: str, *, idempotency_key: str | None = None) -> RunInfo:
        """A script, a thought or a spend is still under way when this returns."""
        return self._api.call("POST", f"/intents/{segment(intent)}/run", idempotency_key=idempotency_key)

    def log(self, intent: str | None = None, *, limit: int = 50) -> list[RunInfo]:
        """The latest first."""
        return self._api.get("/runs", intent=intent, limit=limit)

    def preview(
        self,
        schedule: str,
        *,
        timezone: str | None = None,
        count: int | None = None,
        until: str | None = None,
    ) -> ScheduleInfo:
        return self._api.get("/schedule", text=schedule, timezone=timezone, count=count, until=until)


class WebCalls(Calls):
    def status(self) -> WebInfo:
        return self._api.get("/web")

    def switch(self, *, on: bool) -> WebInfo:
        return self._api.call("PATCH", "/web", {"on": on})

    def set_provider(
        self, provider: SearchProvider, *, url: str | None = None, api_key: str | None = None
    ) -> WebInfo:
        """SearXNG needs its `url`, and Brave its `api_key`."""
        return self._api.call("PUT", "/web/provider", given(provider=provider, url=url, api_key=api_key))

    def search(self, query: str) -> list[SearchResult]:
        """Tries the search service. The presence sees nothing of it."""
        return self._api.call("POST", "/web/search", {"query": query})

    def allow(self, host: str) -> WebInfo:
        return self._api.call("POST", "/web/hosts", {"host": host})

    def deny(self, host: str) -> WebInfo:
        return self._api.call("DELETE", f"/web/hosts/{segment(host)}")


class ToolCalls(Calls):
    def all(self) -> list[ToolServer]:
        return self._api.get("/tools")

    def add(self, name: str, *, trust: bool = False, replace: bool = False, **launch: Any) -> ToolServer:
        """Takes `command` (a list), `env` and `cwd`, or `url`, `headers` and `sse`. Only the operator may."""
        return self._api.call("POST", "/tools", {"name": name, "trust": trust, "replace": replace, **launch})

    def test(self, name: str) -> ToolServer:
        return self._api.call("POST", f"/tools/{segment(name)}/test")

    def set_allowed(self, name: str, tools: Sequence[str]) -> ToolServer:
        """Each call of the server's other tools is held."""
        return self._api.call("PATCH", f"/tools/{segment(name)}", {"allowed": [*tools]})

    def remove(self, name: str) -> None:
        self._api.call("DELETE", f"/tools/{segment(name)}")


class SkillCalls(Calls):
    def all(self) -> list[SkillInfo]:
        return self._api.get("/skills")

    def add(self, content: bytes, *, replace: bool = False) -> SkillInfo:
        """`content` is a zip of the skill's folder, or its SKILL.md alone."""
        headers = {"Content-Type": "application/octet-stream"}
        return self._api.call(
            "POST", "/skills", params={"replace": replace}, content=content, headers=headers
        )

    def get(self, name: str) -> SkillText:
        return self._api.get(f"/skills/{segment(name)}")

    def remove(self, name: str) -> None:
        self._api.call("DELETE", f"/skills/{segment(name)}")


class ChannelCalls(Calls):
    def all(self) -> list[ChannelInfo]:
        return self._api.get("/channels")

    def add(
        self,
        app: App,
        secret: str,
        *,
        server: str | None = None,
        user: str | None = None,
        may_act: bool = False,
        may_confirm: bool = False,
    ) -> NewChannel:
        """`secret` is the Telegram bot's token, or the password of the Matrix `user` at `server`."""
        body = given(
            app=app, secret=secret, server=server, user=user, may_act=may_act, may_confirm=may_confirm
        )
        return self._api.call("POST", "/channels", body)

    def resume(self, id: str) -> ChannelInfo:
        return self._api.call("POST", f"/channels/{segment(id)}/resume")

    def remove(self, id: str) -> None:
        self._api.call("DELETE", f"/channels/{segment(id)}")
