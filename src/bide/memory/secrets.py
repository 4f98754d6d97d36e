"""Takes keys and seed phrases out of a text before it is stored or sent to a model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bide.memory.seed_phrases import find_seed_phrases

API_KEY = "API key"
PRIVATE_KEY = "private key"
SEED_PHRASE = "seed phrase"


class Masked(NamedTuple):
    text: str
    kinds: tuple[str, ...]
    """What was taken out, each kind once: "API key", "private key" or "seed phrase"."""


_Secret = tuple[int, int, str]
"""Its start, end and kind."""

# Prose has few unbroken runs this long, so most texts need no search for keys.
_LONG_RUN = r"(?a)[\w+/=.:@-]{16}"
_MARKER = rf"\[(?:{API_KEY}|{PRIVATE_KEY}|{SEED_PHRASE}) removed\]"
_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_AFTER_AN_ESCAPE = r"(?<=\\[nrt])"
_MOST_PASSES = 8

_ARMOURED = r"""(?ax)
    -----BEGIN[ A-Z0-9]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?: (?:[^-]|-(?!----)){0,20000}+ -----END[ A-Z0-9]{0,40}-----
      | (?: (?:\s|\\[nr]|>)*+ (?:[\w+/=]{16,}+ | (?:Proc-Type|DEK-Info|Version|Comment):[^\n]*+) )++ )
"""
_KNOWN_SHAPES = rf"""(?ax) (?:(?<![A-Za-z0-9])|{_AFTER_AN_ESCAPE}) (?:
    (?P<private>
        [xyztuvYZUV]prv{_BASE58}{{100,112}}+
      | AGE-SECRET-KEY-1[A-Z0-9]{{50,}}+ | nsec1[a-z0-9]{{50,}}+ | suiprivkey1[a-z0-9]{{50,}}+
      | (?<![+/])(?:5[HJK]{_BASE58}{{49}}|[KL]{_BASE58}{{51}})(?![\w+/=]) )       # Bitcoin's import format
  | sk-(?:ant|proj|or|svcacct|admin)-[\w-]{{16,}}+
  | (?:sk|xai|pplx|csk|tvly|nvapi|glpat)-
    (?=[\w-]{{0,30}}?(?:[A-Za-z0-9]{{16}}|[0-9]{{6}}|[a-z][A-Z])) [\w-]{{16,}}+
  | [sr]k_(?:live|test)_[A-Za-z0-9]{{16,}}+
  | (?:gh[pousr]|hf|gsk|r8|npm|whsec|shpat|dop_v1|lin_api|ntn|sbp)_[A-Za-z0-9]{{20,}}+
  | github_pat_\w{{22,}}+ | pypi-AgE[\w-]{{30,}}+ | (?:xox[abeprs]|xapp)-[\w-]{{16,}}+
  | (?:AKIA|ASIA)[A-Z0-9]{{16}}\b | AIza[\w-]{{30,}}+ | GOCSPX-[\w-]{{20,}}+ | ya29\.[\w-]{{30,}}+
  | SG\.[\w-]{{16,64}}+\.[\w-]{{16,}}+
  | (?<![_-])eyJ[\w-]{{8,2000}}+\.eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+                   # a JSON web token
  | [0-9]{{8,10}}:AA[\w-]{{30,}}+                                                 # a Telegram bot's token
  | (?<=hooks\.slack\.com/services/)[\w/]{{20,}}+
  | (?<=discord\.com/api/webhooks/)[\w/-]{{40,}}+
  | (?:(?<=alchemy\.com/v2/)|(?<=infura\.io/v3/))[\w-]{{20,}}+
)"""
_LABELLED = r"""(?aix)
    (?: (?P<private>priv(?:ate)?|signing|wallet)[ _-]?key
      | (?:(?<![a-z])|api|access|secret|auth)key | secret | token | bearer | authorization:[ ]basic )
    (?: [ ](?:for|of|to|on|from)(?:[ ][\w'.-]{1,30}+){1,4}? (?=:|[ ]is\b) )?
    [\s"'`*:=]{1,12}+ (?: (?:is|was)\b (?:[ ]now\b)? [\s"'`*:]{1,8}+ )?
    (?P<value> [\w+/~-] (?:[\w+/=~-]|\.(?=\w)){15,}+ )
"""
_PASSWORD_IN_A_URL = r"(?a)://[\w.%-]{0,64}+:([^\s/@\[]{8,200}+)@"

_HEX = rf"(?:(?<![0-9A-Za-z])|{_AFTER_AN_ESCAPE})(?:0[xX])?[0-9a-fA-F]{{64}}(?![0-9A-Za-z])"
_REACH = 100
_HASH = r"""(?:pub(?:lic)?[ _-]?key|tx[ _-]?id|txn?|[a-z]{0,20}hash|transaction|sha-?\d*|keccak\d*|checksum
    |digest|fingerprint|block|commit|topic|root|receipt|uid|id|salt|(?:base|ether)scan)(?:e?s)?(?![a-z])"""
_HASH_LABEL = rf"""(?x)(?<![a-z])(?<!\ba[ ])(?<!any[ ])(?<!each[ ])(?<!every[ ]){_HASH}
    (?:[ ](?:is|was))?[^a-z]{{0,8}}\Z"""
_HASH_TALK = rf"""(?x)(?<![a-z])(?:{_HASH}
    |(?:sent|paid|payments?|transfer(?:s|red)?|swap(?:ped)?|mined|confirm(?:ed)?|pending|failed|deposit
        |withdrawal|(?:go|went|gone)[ ]through)(?![a-z]))"""
_KEY_TALK = r"(?<!pub)(?<!public)(?<!public[ _-])keys?\b|secret|\bpriv|\bpk\b|\bseed|\bimport\b"
_CALLED_A_KEY = r"\W{0,3}(?:is|was)(?: \w{1,12}){1,2} key\b"
_SENTENCE_END = r"[.!?]\s"
_FILE_NAME = r" [ *][\w./-]{1,200}\.\w"


def mask(text: str) -> Masked:
    """Each secret becomes a marker such as "[API key removed]". Masking the result changes nothing more.

    Addresses stay, and so does a 32-byte hex value that the words around it call a hash or a payment. With
    nothing to go by it is taken for a key: a hash can be looked up again, but a leaked key is lost money.
    """
    kinds: dict[str, None] = {}
    # A marker can lay bare a secret that was glued to the one it replaces.
    for _ in range(_MOST_PASSES):
        before = text
        finders = (_armoured, _known_shapes, _labelled, _url_passwords, _hex_keys)
        for find in (*finders, _seed_phrases) if re.search(_LONG_RUN, text) else (_seed_phrases,):
            pieces: list[str] = []
            position = 0
            for start, end, kind in find(text):
                pieces += text[position:start], f"[{kind} removed]"
                position, kinds[kind] = end, None
            if pieces:
                text = "".join([*pieces, text[position:]])
        if text is before:
            break
    return Masked(text, tuple(kinds))


def _armoured(text: str) -> Iterator[_Secret]:
    for match in re.finditer(_ARMOURED, text):
        yield *match.span(), PRIVATE_KEY


def _known_shapes(text: str) -> Iterator[_Secret]:
    for match in re.finditer(_KNOWN_SHAPES, text):
        yield *match.span(), PRIVATE_KEY if match["private"] else API_KEY


def _url_passwords(text: str) -> Iterator[_Secret]:
    for match in re.finditer(_PASSWORD_IN_A_URL, text):
        yield *match.span(1), API_KEY


def _labelled(text: str) -> Iterator[_Secret]:
    lowered = text.lower()
    if not any(word in lowered for word in ("key", "secret", "token", "bearer", "basic")):
        return
    for match in re.finditer(_LABELLED, text):
        label, value = text[max(match.start() - 12, 0) : match.start("value")].lower(), match["value"]
        if _looks_random(value) and not _is_public(label, value):
            private = match["private"] or ("api" not in label and re.fullmatch(_HEX, value))
            yield *match.span("value"), PRIVATE_KEY if private else API_KEY


def _looks_random(value: str) -> bool:
    """As against words, a path, or the name of the variable that holds the key."""
    if value.startswith(("/", "~/")) and re.search(r"/[a-z.]{3,}/", value):
        return False
    word = r"(?:[A-Z]?[a-z]{2,20}+(?:[A-Z][a-z]{2,14}+){0,5}|[A-Z]{0,14}+|[a-z])[0-9]{0,4}"
    return not all(re.fullmatch(word, piece) for piece in re.split(r"[-_./]", value))


def _is_public(label: str, value: str) -> bool:
    """Half of a key pair is, and on a chain a "token" is followed by its address."""
    if re.search(r"(?:pub|public|primary|foreign|cache|idempotency)[ _-]?key", label):
        return True
    on_a_chain = "token" in label and not re.search(r"api|access|auth|bot|bearer|refresh|_token", label)
    address = rf"0x[0-9a-fA-F]{{40}}|{_BASE58}{{43,44}}" if on_a_chain else "0x[0-9a-fA-F]{40}"
    return re.fullmatch(address, value) is not None


def _hex_keys(text: str) -> Iterator[_Secret]:
    previous_end, is_hash = 0, False
    for match in re.finditer(_HEX, text):
        start, end = match.span()
        before = re.split(_MARKER, text[max(start - _REACH, previous_end) : start])[-1].lower()
        after = re.split(f"{_MARKER}|{_SENTENCE_END}|\n", text[end : end + _REACH // 2])[0].lower()
        # In a list of hashes only the first stands near the word that names them.
        next_in_list = start - previous_end == len(before) and ("\n" in before or len(before) < 8)
        previous_end, is_hash = end, _is_hash(before, after, listed=is_hash and next_in_list)
        if not is_hash:
            yield start, end, PRIVATE_KEY


def _is_hash(before: str, after: str, *, listed: bool) -> bool:
    """A label decides. Without one, any talk of keys outweighs talk of hashes and payments."""
    if re.search(_HASH_LABEL, before) and not re.match(_CALLED_A_KEY, after):
        return True
    if re.search(_KEY_TALK, before) or re.search(_KEY_TALK, after):
        return False
    return bool(listed or re.search(_HASH_TALK, f"{before} {after}") or re.match(_FILE_NAME, after))


def _seed_phrases(text: str) -> Iterator[_Secret]:
    for start, end in find_seed_phrases(text):
        yield start, end, SEED_PHRASE
