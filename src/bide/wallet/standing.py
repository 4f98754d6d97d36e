"""Reads the limits in a standing instruction. A rule can hold or refuse, and so can only tighten.

A sentence becomes a limit only if one of a few forms covers all of it. Any other sentence that may restrict
money holds every action. That test errs towards yes, and finds currency signs and numbers in any language.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Literal

from bide.text.numerals import GROUPED, has_foreign_numeral, in_digits, numeral
from bide.wallet.actions import KINDS, ActionKind

Unit = Literal["ETH", "USDC"]
Effect = Literal["hold", "refuse"]

_NOUNS = {"transfer": "transfer", "swap": "swap", "approve": "approval", "sign": "signature"}
_ACTS: dict[str, tuple[ActionKind, ...]] = {
    r"spend(?:ing)?|mov(?:e|ing)|buy(?:ing)?|purchases?|transactions?": KINDS,
    # An approval lets its spender make the transfer.
    r"send(?:ing)?|pay(?:ing|ments?)?|transfer(?:s|ring)?": ("transfer", "approve"),
    r"swap(?:s|ping)?|trad(?:es?|ing)|sell(?:ing)?": ("swap",),
    r"approv(?:e|ing|als?)": ("approve",),
    r"sign(?:ing)?": ("sign",),
}
_DAYS = {"day": 1, "daily": 1, "week": 7, "weekly": 7, "month": 31, "monthly": 31}

_ACT = rf"(?:(?:make |making )?(?:an? |any |all |every |each )?(?:{'|'.join(_ACTS)}))"
_WHAT = (
    rf"(?P<acts>{_ACT}(?:(?:,|,? or|,? and) {_ACT}){{0,5}})"
    r"(?: anything| (?:any |my |any of my )?(?:money|funds|crypto|tokens|eth|usdc)"
    r"|(?:(?<=sign)|(?<=signing)) (?:any )?messages)?"
)
_AMOUNT = (
    r"(?P<dollars>\$)?(?P<number>[\d.][\d., ]{0,30}?|[a-z][a-z -]{1,80}?)(?P<thousands>(?<=\d)k)?"
    r"(?(dollars)| ?(?P<unit>w?eth|ether|usdc?|dollars?|bucks))"
)
_PER = r"(?: (?:an?|per|each) (?P<period>day|week|month|transaction|payment))?"
_OVER = rf"(?:(?:of |worth )?(?:more than|over|above)|(?P<at_least>of)) {_AMOUNT}(?(at_least) or more){_PER}"
_OK = r"(?:my )?(?:ok|okay|approval|permission|confirmation|consent)"
_ASK = rf"(?:ask(?:ing)?(?: me)?|(?:check|confirm)(?:ing)?(?: with me)?|(?:get )?{_OK})(?: first)?"
_UNASKED = rf"(?P<unasked> without {_ASK})?"
_FORMS: tuple[tuple[Effect, str], ...] = (
    ("hold", rf"(?:always )?{_ASK}(?: (?:before you|before|for|on) {_WHAT})?(?: {_OVER})?"),
    ("hold", rf"(?:anything|{_WHAT})(?: {_OVER})? (?:needs?|requires?) {_OK}"),
    ("refuse", rf"(?:never|don't|do not|you must not|no)(?: ever)? {_WHAT}(?: {_OVER})?{_UNASKED}"),
    (
        "refuse",
        rf"(?:you (?:may|can) )?(?:only )?{_WHAT} (?:at most|up to|no more than) {_AMOUNT}{_PER}{_UNASKED}",
    ),
    ("refuse", rf"keep {_WHAT} (?P<at_least>under|below) {_AMOUNT}{_PER}"),
    ("refuse", rf"(?:my|your) (?P<period>daily|weekly|monthly) (?:spending )?(?:limit|cap) is {_AMOUNT}"),
)
_CAP_WITHIN = (
    rf"\b(?:never|not|don't|no) (?:\w+ ){{0,3}}?{_WHAT} (?:\w+ ){{0,3}}?{_OVER}"
    r"(?=$|, | (?:to|on|for|in|at|from|or|if|when|because|ever)\b)"
)
_WAIVER = rf"you (?:may|can) {_WHAT} without {_ASK}"
# Unlike `text.sentences`, it ends one at every full stop, so that no limit hides behind an abbreviation.
_SENTENCE_END = r"[.!?;](?:\s|$)|\n|,? (?:and|but) (?=(?:never|always|ask|check|confirm|don't|do not)\b)"
_LONGEST_SENTENCE = 300

# The rest find the sentences that may restrict money in other words.
_ACTIONS = (
    r"\b(?:spen[dt]|pay|paid|swap|trad(?:e|ing)|transfer|transact|txs?\b|buy|purchas|sell(?:s|ing)?\b|sold\b"
    r"|withdr|wallet|convert|approv(?:e|ing|als)|slippage|uniswap|on-?chain"
    r"|(?:donate|invest|lend)\b|donations?\b|tip (?:any|some|peo)"
    r"|sign(?:s|ing|atures?)?\b(?![ -](?:off|up|in))"
    r"|(?:send|mov)\w*(?=$|,| \d| (?:\w+thing|to|out|or|and|more|over|above|without|unless|until|it|is)\b))"
)
_ASSETS = (
    r"\b(?:money|funds?\b|cash|crypto|coin|token|amount|budget|allowance|saving|0x|\w+ly (?:limit|cap))"
    r"|(?<![a-z])(?:w?eth|ether|ethereum|usd[ct]?|dai|[a-z]{0,2}btc|bitcoin|g?wei|eur|gbp|chf|jpy|cny|inr|cad|aud"
    r"|brl|dollar|buck|cent|grand|euro|quid|fiver|tenner|franc|peso|rupee|yen|yuan)s?\b"
)
# The stems of words for money, paying and spending in other languages, without their accents.
_ELSEWHERE = (
    r"\b(?:diner|dinheir|denar|soldi\b|argent\b|geld|peng(?:e|ar)|raha|pieni[ae]d|peniz|uang|bani\b"
    r"|para[ym][iı]|pag(?:o|ar|ue|ament|her|hi)|paie|payer|(?:be)?zahl(?:e|ung)|beta+l|p[lł]a[ct]no"
    r"|zap[lł]a[ct]|odeme|bayar|gast(?:o|ar|e)|depens|spes[ae]|ausgeb|ausgab|uitge[fv]|harca|uberweis"
    r"|overma+k|virement|bonific|przelew|transa[czk]|fond[io]?s?\b|cartei?ra|billetera|portefeuille"
    r"|portafogli|[ck]r[iy]pto|dolar|compr(?:ar|es?|are)\b|achet|(?:ver)?kauf|intercambi|echang|tausch"
    r"|scambi|thanh toan|chuyen tien)"
    r"|(?:envi[ae]|envo[iy]|invia|mand[ae]|send|schick|stuur)\w*"
    r"(?:$| (?:\w+ )?(?:nada|rien|niente|nichts|niets))"
    r"|деньг|денег|грош|плат[иеі]|трат|перевод[иы]|кошел|рубл|доллар|χρημα|πληρω"
    r"|כסף|תשלום|مال|نقود|دفع|پول|पैस|भुगतान|रुपय|เงิน"
    r"|钱|錢|付款|支付|转账|轉帳|交易|美元|お金|送金|支払|取引|円|돈|송금|결제|거래"
)
# These need no word for money: "more than" in another language, and a veto over whatever is done.
_ANY_LIMIT = (
    r"\b(?:m[aá]s de|mais de|plus de|pi[uù] di|mehr als|meer dan|mer än|więcej niż|больше|более)\b|超过|超過"
    r"|^(?=.*\b(?:do|doing|before|run) (?:any|every|no)thing\b)"
    r".*\b(?:ask(?:ing)?|ok|okay|approval|permission|(?:by|past|with) me)\b"
)
_BOUNDS = (
    r"[<>≤≥]|\b(?:than|over|above|under|below|beyond|exceed\w*|most|max\w*|limit\w*|cap(?:s|ped)?|ceiling"
    r"|up to|tops|within|or (?:more|less)|excess)\b"
)
_RESTRICTS = (
    r"n't\b|\b(?:no|not|never|none|nothing|neither|cannot|only|avoid|stop|refrain|refuse|forbid\w*|prohibit\w*"
    r"|ban(?:ned)?|block\w*|freeze|frozen|hold|pause|off|alone|away|keep|must|need\w*|requir\w*|ask\w*"
    r"|check\w*|confirm\w*|approv\w*|agree|permission|consent|ok|okay|go-ahead|say|(?:by|past) me|without"
    r"|unless|until|before|first|wait|small|low|half|zero)\b"
)
_OTHER_MEASURES = (
    r"(?:spend\w* (?:\w+ ){0,3})?(?<![$\d.,:])\d[\d.,:]* ?(?:[ap]m|(?:second|min(?:ute)?|hour|day|week|month"
    r"|year|word|sentence|line|paragraph|character|page|bullet|point|item|option|idea|example|suggestion"
    r"|question|answer|step|emoji|message|reminder|recipe|ingredient|calorie|degree|km|mile|kg|mg)s?)\b"
    r"|\bpay\w* (?:\w+ )?attention|\btrade-?offs?"
)
_ONLY_SPEECH = (
    r"(?:never |don't |do not |always |only )?(?:recommend|suggest|mention|discuss|talk about|explain|show"
    r"|quote|give (?:\w+ ){0,3}advice|tell me (?:when|if))\b"
    r"(?!.*\b(?:you|or|send\w*|mov\w*|touch|ask\w*|my (?:ok|approval|permission)|by me|without|unless)\b)"
)


@dataclass(frozen=True, kw_only=True)
class Rule:
    effect: Effect
    kinds: tuple[ActionKind, ...] = KINDS
    limit: Decimal | None = None
    """With none, it applies whatever the amount."""
    unit: Unit = "USDC"
    inclusive: bool = False
    """The limit itself is already too much."""
    days: int = 0
    """The limit is on the total of so many days. With 0, it is on each action."""
    unread: str = ""
    """The words that code could not read, if they are why it holds everything."""

    def __str__(self) -> str:
        if self.unread:
            return (
                f"hold every action, because “{self.unread}” may limit money and cannot be read in full. "
                "Reword it in English and in ETH or USDC, like “Never send more than 20 USDC” or "
                "“Ask me before spending more than $50 a day”"
            )
        what = "action" if self.kinds == KINDS else " or ".join(_NOUNS[kind] for kind in self.kinds)
        if self.limit is None:
            return f"{self.effect} every {what}"
        size = f"{self.limit.normalize():f} {self.unit}"
        if self.days:
            period = "24 hours" if self.days == 1 else f"{self.days} days"
            reach = f"to {size} or more" if self.inclusive else f"over {size}"
            return f"{self.effect} any {what} that takes {period}' total {reach}"
        return (
            f"{self.effect} any {what} worth {f'{size} or more' if self.inclusive else f'more than {size}'}"
        )


@lru_cache(maxsize=512)
def rules_in(instruction: str) -> tuple[Rule, ...]:
    rules: list[Rule] = []
    for written in re.split(_SENTENCE_END, instruction):
        written = " ".join(written.split()).strip("-*• ")
        sentence = re.sub(r"^please,? |,? please$", "", written.lower().replace("’", "'"))
        sentence = re.sub(r"\bdont\b", "don't", sentence)
        if rule := _read(sentence):
            rules.append(rule)
        elif re.fullmatch(_WAIVER, sentence):
            continue
        elif may_restrict_money(sentence) or (rules and may_extend_a_limit(sentence)):
            quoted = written if len(written) <= 80 else f"{written[:79]}…"
            rules += [*_cap_within(sentence), Rule(effect="hold", unread=quoted)]
    return tuple(dict.fromkeys(rules))


def _read(sentence: str) -> Rule | None:
    for effect, form in _FORMS if len(sentence) <= _LONGEST_SENTENCE else ():
        if (found := re.fullmatch(form, sentence)) and (rule := _rule(effect, found.groupdict())):
            return rule
    return None


def _cap_within(sentence: str) -> Iterator[Rule]:
    """Keeps the cap of "never send more than 5 ETH to strangers", which a hold alone would let a yes lift."""
    if len(sentence) <= _LONGEST_SENTENCE and not re.search(rf"\b{_ASK}\b", sentence):
        found = re.search(_CAP_WITHIN, sentence)
        if found and (rule := _rule("refuse", found.groupdict())):
            yield rule


def _rule(effect: Effect, found: dict[str, str | None]) -> Rule | None:
    acts = found.get("acts") or ""
    named = {kind for words, kinds in _ACTS.items() if re.search(rf"\b(?:{words})\b", acts) for kind in kinds}
    rule = Rule(
        effect="hold" if found.get("unasked") else effect,
        kinds=tuple(kind for kind in KINDS if kind in named) or KINDS,
    )
    if not (number := found["number"]):
        return rule if acts else None
    unit: Unit = "ETH" if "eth" in (found["unit"] or "") else "USDC"
    if (limit := _value(number, unit)) is None:
        return None
    return replace(
        rule,
        # To "approve" or "sign" more than an amount may mean to let any payment through.
        kinds=KINDS if "approv" in acts or "sign" in acts else rule.kinds,
        limit=limit * (1000 if found["thousands"] else 1),
        unit=unit,
        inclusive=bool(found.get("at_least")),
        days=_DAYS.get(found["period"] or "", 0),
    )


def _value(number: str, unit: Unit) -> Decimal | None:
    """Returns None for "1,500 ETH" and "1.500 USDC", whose mark may part thousands or decimals."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}" if unit == "ETH" else r"[1-9]\d{0,2}\.\d{3}", number):
        return None
    if re.fullmatch(GROUPED, spaced := number.replace(" ", ",")):
        return numeral(spaced)
    return numeral(number.replace(",", ".") if re.fullmatch(r"\d*,\d+", number) else number)


def may_restrict_money(sentence: str) -> bool:
    """Takes a sentence in lower case."""
    words = re.sub(_OTHER_MEASURES, " ", in_digits(sentence))
    bare = "".join(c for c in unicodedata.normalize("NFKD", words) if not "\u0300" <= c <= "\u036f")
    if re.search(_ANY_LIMIT, words):
        return True
    acts = re.search(_ACTIONS, words)
    if not acts and re.match(_ONLY_SPEECH, words):
        return False
    of_money = bool(
        acts
        or re.search(_ASSETS, words)
        or re.search(_ELSEWHERE, unicodedata.normalize("NFC", bare))
        or any(unicodedata.category(letter) == "Sc" for letter in words)
    )
    bounded, counted = bool(re.search(_BOUNDS, words)), bool(re.search(r"\d", words))
    if (counted and (of_money or bounded)) or (of_money and (bounded or re.search(_RESTRICTS, words))):
        return True
    return (of_money or counted or has_foreign_numeral(words)) and not _is_english(words)


def may_extend_a_limit(sentence: str) -> bool:
    """Finds what can follow a limit and change it, such as "That is per week" or "Or send"."""
    words = re.sub(_OTHER_MEASURES, " ", in_digits(sentence))
    return bool(
        re.search(
            r"\d|^n?or |\b(?:dai?l?y|week|month|year|hour|total|same|too|either|includ|likewise)", words
        )
    )


def _is_english(text: str) -> bool:
    """Says no if a fifth of the words are not among the 30,000 commonest in English."""
    from wordfreq import get_frequency_dict

    common = get_frequency_dict("en", "small")
    words = re.findall(r"[^\W\d_]+", text)
    return 5 * sum(word not in common for word in words) < max(len(words), 1)
