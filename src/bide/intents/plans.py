"""What the owner sets for an intent, and the checks on it. Pure."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from functools import cached_property
from itertools import islice

from bide.clock import zone
from bide.errors import InvalidRequest, ScopeMissing, TooLarge
from bide.intents import schedule_parser, watches
from bide.intents.schedules import DAY, Schedule, brief, duration, duration_in
from bide.memory.arguments import storable
from bide.shapes import Scope
from bide.text.secrets import mask
from bide.text.words import STOP_WORDS
from bide.wallet.requests import understood

MAX_NAME = 60
MAX_TEXT = 4_000
MAX_SCRIPT = 100_000
MAX_COUNT = 5_000
GRACE = timedelta(hours=24)
RUNS_IN_A_TOTAL = 10
"""What a permission covers where the owner names no total."""
WATCH_SCHEDULE = "every 1m"
_HOUR = timedelta(hours=1)
_MIDNIGHT = datetime(2000, 1, 1, tzinfo=UTC)
_FILLER = re.compile(
    r"^(?:reminder:? )?(?:please )?(?:(?:remember|don['’]t forget|(?:it['’]s )?time) )?"
    r"|\b(?:to|an?|the|my|your) "
)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The fields of `IntentFields`, with "" or 0 for one that is not set."""

    name: str = ""
    schedule: str = ""
    timezone: str = ""
    count: int = 0
    """As it was given. `Schedule.left` says how many of those due times are still to come."""
    until: str = ""
    watch: str = ""
    network: str = ""
    script: str = ""
    notify: str = ""
    think: str = ""
    spend: str = ""
    may_spend: str = ""
    total: str = ""
    gap: str = ""
    grace: str = ""

    @cached_property
    def watched(self) -> watches.Watch | None:
        """Its watch, if that is on the chain."""
        return watches.watch(self.watch) if self.watch and not self.page else None

    @cached_property
    def page(self) -> watches.PageWatch | None:
        """Its watch, if that is on a web page."""
        return watches.page_watch_in(self.watch)

    @property
    def checks(self) -> bool:
        """A watch or a script decides whether its action follows."""
        return bool(self.watch or self.script)

    @property
    def work(self) -> tuple[object, ...]:
        """What it does, less the case, the punctuation and the small words that vary with who words it."""

        def words(text: str) -> list[str]:
            return [*filter(None, (word.strip(".,:;!") for word in _FILLER.sub("", folded(text)).split()))]

        payments = (folded(text).split() for text in (self.spend, self.may_spend))
        return words(self.notify), words(self.think), *payments, self.watch, self.network, self.script

    @property
    def spending(self) -> str:
        """The most that one run may spend, as a request to the wallet."""
        return self.spend or self.may_spend

    @property
    def latest(self) -> timedelta:
        return duration(self.grace) if self.grace else GRACE

    def checked(self) -> "Plan":
        """With its texts tidied, and its secrets masked outside the script."""
        texts = {name: _text(name, text) for name, text in asdict(self).items() if name != "count"}
        plan = Plan(count=self.count, **texts)
        plan._check_parts()
        if plan.name and (len(plan.name) > MAX_NAME or not plan.name.isprintable() or "/" in plan.name):
            fix = f"Use 1 to {MAX_NAME} printable characters, without a slash."
            raise InvalidRequest(f"{plan.name[:MAX_NAME]!r} cannot be an intent's name.", fix)
        return replace(
            plan,
            schedule=plan.schedule or (watches.PAGE_SCHEDULE if plan.page else WATCH_SCHEDULE),
            watch=str(plan.page or plan.watched or ""),
            gap=plan.gap and brief(duration(plan.gap)),
            grace=plan.grace and brief(duration(plan.grace)),
        )

    def timed(
        self, now: datetime, owners: tzinfo, speaker: schedule_parser.Speaker, old: Schedule | None = None
    ) -> tuple["Plan", Schedule]:
        """Reads the schedule, its zone and its end, and returns the plan with each in its plain form.

        A zone or an end in the schedule's own words takes the place of the fields.
        """
        parts = schedule_parser.Parts.of(self.schedule)
        plan = replace(self, timezone=schedule_parser.zone_name(parts.timezone or self.timezone, speaker))
        local = zone(plan.timezone) if plan.timezone else owners
        found = schedule_parser.schedule(parts.times, now, local, speaker, old)
        if self.page and (found.shortest_gap(now, local) or _HOUR) < watches.SHORTEST_PAGE_GAP:
            fix = f"Leave {brief(watches.SHORTEST_PAGE_GAP)} or more between its runs."
            raise InvalidRequest("A page is not read that often.", fix)
        # Watches that come due together share their readings, and one write.
        if self.watched and found.period and found.period <= _HOUR:
            found = replace(found, first=_MIDNIGHT)
        if parts.span:
            # "Every day for an hour" says how long the task takes.
            count = _runs_within(duration_in(parts.span) or timedelta(), found, now, local)
            if count < 2:
                raise schedule_parser.Unreadable(self.schedule)
            plan = replace(plan, count=count, until="")
        elif parts.until:
            plan = replace(plan, count=0, until=parts.until)
        if not (found.once and found.first):
            return replace(plan, schedule=found.text)._ended(found, now, local, speaker)
        if parts.until:
            raise schedule_parser.Unreadable(self.schedule)
        if (plan.count > 1 or plan.until) and (old is None or old.once):
            raise InvalidRequest("Only a schedule that repeats has an end.", "Write it like `daily 08:00`.")
        at = f"{found.first.astimezone(local):%Y-%m-%d %H:%M}"
        return replace(plan, schedule=at, count=0, until=""), found

    def with_limits(self, schedule: Schedule, now: datetime, local: tzinfo) -> "Plan":
        """With the total and the gap of its permission, where the owner named none."""
        request = understood(self.spending)
        if request.kind not in ("transfer", "swap"):
            raise InvalidRequest("An intent can only send or swap.", 'Write it like "swap 10 USDC to ETH".')
        # The slack lets a run be a little late without the next one coming too soon after it.
        gap = (schedule.shortest_gap(now, local) or timedelta()) * 5 / 6
        if gap.days:
            gap -= gap % _HOUR
        least = _HOUR if self.checks or schedule.once else timedelta()
        if self.spend and self.count and not self.checks:
            runs = schedule.left(now, local) or self.count
        else:
            runs = len([*islice(schedule.after(now, local), RUNS_IN_A_TOTAL)]) or 1
        total = self.total or _times(request.amount, runs)
        return replace(self, total=total, gap=self.gap or brief(max(gap, least)))

    def is_alike(self, other: "Plan") -> bool:
        """Ignores the case and spacing of a payment's words, which the wallet ignores too."""

        def tidied(plan: Plan) -> Plan:
            names = ("spend", "may_spend", "total")
            texts = {name: folded(" ".join(getattr(plan, name).split())) for name in names}
            # A count is compared by the end that it gives the schedule.
            return replace(plan, count=0, **texts)

        return tidied(self) == tidied(other)

    def scopes(self, given: Collection[Scope], authors: Collection[Scope]) -> list[Scope]:
        """What its runs may do: what it needs of `given`, and for a thought what its author's key had."""
        needs: dict[Scope, object] = {
            "talk": True,
            "wallet:read": self.watched or self.spending,
            "memory:write": self.page,
            "memory:read": self.watched and self.watched.note,
            "wallet:act": self.spending,
            "admin": self.script,
        }
        needed: list[Scope] = [scope for scope, need in needs.items() if need]
        if missing := [scope for scope in needed if not covers(given, [scope])]:
            raise ScopeMissing(
                f"This intent needs the {missing[0]} scope.", "Use a key that has it.", value=missing[0]
            )
        lent: list[Scope] = [scope for scope in authors if scope not in ("wallet:act", "wallet:confirm")]
        # What was set up with the owner's voice is out of a guest's reach.
        owners: list[Scope] = ["memory:write"] if covers(authors, ["memory:write"]) else []
        return sorted({*needed, *(lent if self.think else owners)})

    def suggested_name(self) -> str:
        watch = re.sub(r"(?i)^https?://(?:www\.)?", "", self.watch)
        text = watch or self.notify.removeprefix("Reminder: ") or self.think or self.spend or "script"
        words = re.findall(r"\w+", re.sub(r"0x\w+|note:.*", "", text).lower())
        kept = words[:5]
        while kept and (len("-".join(kept)) > 40 or (len(kept) < len(words) and kept[-1] in STOP_WORDS)):
            kept.pop()
        return "-".join(kept) or "intent"

    def _ended(
        self, series: Schedule, now: datetime, local: tzinfo, speaker: schedule_parser.Speaker
    ) -> tuple["Plan", Schedule]:
        """Of a count and a date, it keeps the one that ends the series first."""
        if not 0 <= self.count <= MAX_COUNT:
            raise InvalidRequest(f"A series has 1 to {MAX_COUNT:,} runs.", "Give a longer one an until.")
        counted = series.ending_after(self.count, now, local) if self.count else series
        last = (
            schedule_parser.moment(self.until, now, local, speaker, schedule_parser.END_OF_DAY)
            if self.until
            else None
        )
        if last is None or (counted.end and counted.end <= last):
            return replace(self, until=""), counted
        until, series = f"{last.astimezone(local):%Y-%m-%d %H:%M}", replace(series, end=last)
        if series.next(now, local) is None:
            raise schedule_parser.never_fires(
                f"{series.text} until {until}", "it ends before it is due", now, local
            )
        return replace(self, count=0, until=until.removesuffix(" 23:59")), series

    def _check_parts(self) -> None:
        actions = [name for name in ("notify", "think", "spend") if getattr(self, name)]
        faults = (
            (len(actions) > 1, f"An intent has one action, not {' and '.join(actions)}.", "Make two."),
            (self.watch and self.script, "An intent has a watch or a script, not both.", "Leave one out."),
            (
                not (actions or self.checks),
                "The intent does nothing.",
                "Give it one of notify, think, spend, watch or script.",
            ),
            (not (self.schedule or self.watch), "The intent has no schedule.", schedule_parser.FORMS),
            (self.count and not self.schedule, "A watch cannot count its alerts.", "Give it an until."),
            (
                self.network and not self.watched,
                "Only a watch on the chain takes a network.",
                "Leave it out.",
            ),
            (self.page and self.spend, "A stranger's page may not set off a payment.", "Have it notify you."),
            (
                self.may_spend and (self.spend or not (self.think or self.script)),
                "may_spend is for an intent that thinks or runs a script.",
                "Use spend alone for a fixed payment.",
            ),
            (
                (self.total or self.gap or self.grace) and not self.spending,
                "total, gap and grace are for an intent that spends.",
                "Add spend or may_spend, or leave them out.",
            ),
        )
        for faulty, cause, fix in faults:
            if faulty:
                raise InvalidRequest(cause, fix)


def _runs_within(span: timedelta, series: Schedule, now: datetime, local: tzinfo) -> int:
    """The span begins at the first run, so "daily for 5 days" has five whenever it is said."""
    first = series.next(now, local) or now
    stop = (first if span % DAY else first.astimezone(local)) + span
    return replace(series, end=stop.astimezone(UTC) - timedelta(seconds=1)).left(now, local)


def _times(amount: str, factor: int) -> str:
    """One that cannot be read stays as it is, for the wallet to refuse."""
    number = r"\d[\d,]*(?:\.\d+)?|\.\d+"
    return re.sub(number, lambda n: f"{Decimal(n[0].replace(',', '')) * factor:f}", amount, count=1)


def covers(given: Collection[Scope], needed: Collection[Scope]) -> bool:
    return "admin" in given or all(scope in given for scope in needed)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _text(name: str, text: str) -> str:
    limit = MAX_SCRIPT if name == "script" else MAX_TEXT
    if len(text) > limit:
        raise TooLarge(f"The {name} has {len(text):,} characters, and the limit is {limit:,}.", "Shorten it.")
    if storable(text) != text:
        raise InvalidRequest(f"The {name} holds a NUL or a broken character.", "Send it as UTF-8 text.")
    if name == "script":
        return text if text.strip() else ""
    return mask(text).text.strip() if name in ("notify", "think") else text.strip()
