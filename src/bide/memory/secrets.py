"""Takes keys and seed phrases out of a text before it is stored or sent to a model."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from bide.memory.seed_phrases import find_seed_phrases

API_KEY = "API key"
PRIVATE_KEY = "private key"
SEED_PHRASE = "seed phrase"


class Masked(NamedTuple):
    text: str
    kinds: tuple[str, ...]
    """What was taken out, each kind once: "API key", "private key" or "seed phrase"."""


class _Secret(NamedTuple):
    start: int
    end: int
    kind: str


_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_PATTERNS = {
    "marker": rf"\[(?:{API_KEY}|{PRIVATE_KEY}|{SEED_PHRASE}) removed\]",
    # Prose has few unbroken runs this long, so most texts need no other search.
    "long run": r"[\w+/=.-]{16}",
    "armour": r"""(?x)
        -----BEGIN[ A-Z0-9]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
        (?: (?:[^-]|-(?!----)){0,20000}+ -----END[ A-Z0-9]{0,40}-----
          | (?: (?:\s|\\[nr]|>)*+ (?:[\w+/=]{16,}+ | (?:Proc-Type|DEK-Info|Version|Comment):[^\n]*+) )++ )
    """,
    "vendor": rf"""(?x)(?<![A-Za-z0-9])(?:
        (?P<private>
            [xyztuvYZUV]prv{_BASE58}{{100,112}}+
          | AGE-SECRET-KEY-1[A-Z0-9]{{50,}}+ | nsec1[a-z0-9]{{50,}}+ | suiprivkey1[a-z0-9]{{50,}}+
          | (?:5[HJK]{_BASE58}{{49}}|[KL]{_BASE58}{{51}})(?![\w+/=]) )
      | (?<![\w-]) sk-(?:ant|proj|or|svcacct|admin)-[\w-]{{16,}}+
      | (?<![\w-]) (?:sk|xai|pplx|csk|tvly|nvapi|glpat)-(?=[\w-]{{0,30}}?[A-Za-z0-9]{{16}})[\w-]{{20,}}+
      | [sr]k_(?:live|test)_[A-Za-z0-9]{{16,}}+
      | (?:gh[pousr]|hf|gsk|r8|npm|whsec|shpat|dop_v1|lin_api|ntn|sbp)_[A-Za-z0-9]{{20,}}+
      | github_pat_\w{{22,}}+ | pypi-AgE[\w-]{{30,}}+ | (?:xox[abeprs]|xapp)-[\w-]{{16,}}+
      | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b | AIza[\w-]{{30,}}+ | GOCSPX-[\w-]{{20,}}+ | ya29\.[\w-]{{30,}}+
      | SG\.[\w-]{{16,64}}+\.[\w-]{{16,}}+
      | (?<![\w-]) eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+        # a JSON web token
      | [0-9]{{8,10}}:AA[\w-]{{30,}}+                                     # a Telegram bot's
      | (?<=hooks\.slack\.com/services/)[\w/]{{20,}}+
      | (?<=discord\.com/api/webhooks/)[\w/-]{{40,}}+
      | (?:(?<=alchemy\.com/v2/)|(?<=infura\.io/v3/))[\w-]{{20,}}+
    )""",
    "labelled": r"""(?xi)
        (?: (?P<private> priv(?:ate)?|signing|wallet ) [ _-]?key
          | (?:api|access|secret|auth|license|licence|admin)[ _-]?key | _key | secret | token | bearer
          | authorization:[ ]basic )
        (?: [ ](?:for|of|to|on|from)(?:[ ][\w'.-]{1,30}+){1,4}? (?=:|[ ]is\b) )?
        (?: [\s"'`*:=]{1,12}+ (?:(?:is|was)\b (?:[ ]now\b)? [\s"'`*:]{1,8}+)? )
        (?P<value> [\w+/~-] (?:[\w+/=~-]|\.(?=\w)){15,}+ )
    """,
    "hex": r"(?<![0-9A-Za-z])(?:0[xX])?[0-9a-fA-F]{64}(?![0-9A-Za-z])",
    "cue": r"""(?x)(?<![a-z])(?:
        (?P<hash> (?:pub(?:lic)?[ _-]?key|tx[ _-]?(?:hash|id)?|txn|hash|transaction|sha-?\d*|keccak|checksum
            |digest|fingerprint|block|commit|topic|root|receipt|uid|id|salt)(?:e?s)?
          | [a-z]{2,20}hash | (?:base|ether)scan )
      | (?P<key> (?:priv(?:ate)?|secret|signing|wallet)?[ _-]?keys? | pk | secret | seed | private | import )
      | (?P<payment> sent|paid|payments?|transfer(?:s|red)?|swap(?:ped)?|mined|confirmed|deposit|withdrawal )
    )(?![a-z])""",
    "named after": r"""(?xi)[\s"'`)]{0,3} (?:is|was|=|-|<-|\() [ \w']{0,24}?
        \b(?: (?P<hash>tx|hash|transaction|checksum|digest) | (?<!public[ ])key )\b""",
    "file after": r" [ *][\w./-]{1,200}\.\w",
}
_LABEL_WORDS = ("key", "secret", "token", "bearer", "basic")
_CUE_REACH = 100


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_PATTERNS[name], re.ASCII)


def mask(text: str) -> Masked:
    """Each secret becomes a marker such as "[API key removed]". Masking the result changes nothing more.

    Addresses stay, and so does a 32-byte hex value that the words around it call a hash or a payment. With
    nothing to go by it is taken for a key: a hash can be looked up again, but a leaked key is lost money.
    """
    kinds: dict[str, None] = {}
    finders = [_armoured, _vendors, _labelled, _hex_keys] if _pattern("long run").search(text) else []
    for find in (*finders, _seed_phrases):
        pieces: list[str] = []
        position = 0
        for secret in find(text):
            pieces += text[position : secret.start], f"[{secret.kind} removed]"
            position = secret.end
            kinds[secret.kind] = None
        if pieces:
            text = "".join([*pieces, text[position:]])
    return Masked(text, tuple(kinds))


def _armoured(text: str) -> Iterator[_Secret]:
    for match in _pattern("armour").finditer(text):
        yield _Secret(*match.span(), PRIVATE_KEY)


def _vendors(text: str) -> Iterator[_Secret]:
    for match in _pattern("vendor").finditer(text):
        yield _Secret(*match.span(), PRIVATE_KEY if match["private"] else API_KEY)


def _labelled(text: str) -> Iterator[_Secret]:
    lowered = text.lower()
    if not any(word in lowered for word in _LABEL_WORDS):
        return
    for match in _pattern("labelled").finditer(text):
        label = text[max(match.start() - 10, 0) : match.start("value")].lower()
        if _looks_random(match["value"]) and not _is_public(label, match["value"]):
            yield _Secret(*match.span("value"), PRIVATE_KEY if match["private"] else API_KEY)


def _looks_random(value: str) -> bool:
    """As against a word, a path, or the name of the variable that holds the key."""
    if value.startswith(("/", "~/")) and re.search(r"/[a-z.]{3,}/", value):
        return False
    pieces = re.split(r"[-_./]", value)
    if all(
        re.fullmatch(r"(?:[A-Z]?[a-z]{2,14}){1,6}\d{0,2}|[A-Z]{1,14}\d{0,2}|.?", piece) for piece in pieces
    ):
        return False
    return len(set(value)) > 1


def _is_public(label: str, value: str) -> bool:
    """On a chain, a "token" is followed by its address."""
    if "pub" in label or re.fullmatch(r"0x[0-9a-fA-F]{40}", value):
        return True
    on_a_chain = "token" in label and not re.search(r"api|access|auth|bot|bearer|refresh|_token", label)
    return on_a_chain and re.fullmatch(rf"{_BASE58}{{43,44}}", value) is not None


def _hex_keys(text: str) -> Iterator[_Secret]:
    previous_end, previous_is_hash = 0, False
    for match in _pattern("hex").finditer(text):
        start, end = match.span()
        reach = max(start - _CUE_REACH, previous_end)
        before = _pattern("marker").split(text[reach:start])
        # In a list of hashes only the first stands near the word that names them.
        listed = previous_is_hash and reach == previous_end and len(before) == 1 and start - reach < 40
        previous_end, previous_is_hash = end, _is_hash(before[-1].lower(), text, end, listed)
        if not previous_is_hash:
            yield _Secret(start, end, PRIVATE_KEY)


def _is_hash(before: str, text: str, end: int, listed: bool) -> bool:
    """The nearest word that names the value decides. Talk of a payment counts only when no word does."""
    cues = [cue.lastgroup for cue in _pattern("cue").finditer(before)]
    names = [cue for cue in cues if cue != "payment"]
    if named_after := _pattern("named after").match(text, end):
        return named_after["hash"] is not None and names[-1:] != ["key"]
    if names:
        return names[-1] == "hash"
    return bool(cues) or listed or _pattern("file after").match(text, end) is not None


def _seed_phrases(text: str) -> Iterator[_Secret]:
    for start, end in find_seed_phrases(text):
        yield _Secret(start, end, SEED_PHRASE)
