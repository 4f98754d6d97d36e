"""Takes keys and seed phrases out of a text before it is stored or sent to a model."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from mnemonic import Mnemonic

from bide.text.words import fold, word_set

API_KEY = "API key"
PRIVATE_KEY = "private key"
SEED_PHRASE = "seed phrase"

_Span = tuple[int, int]

_LENGTHS = (12, 15, 18, 21, 24)
_SHORTEST = _LENGTHS[0]
_MOST_TYPOS = 2
_MOST_NEIGHBOURS = 2
# With two typos, the shortest phrase still has this many listed words in a row.
_TELLTALE = b"\1" * 4
# An escape and the ending of "1st" are no words. An accent may be a character of its own.
_SEED_WORD = re.compile(r"\\[nrt]|(?<=\d)(?:st|nd|rd|th)\b|((?:[^\W\d_]|[\u0300-\u036f\u3099\u309a])++)")
_STOPS = ".:!。：．"
_BETWEEN_WORDS = re.compile(
    rf"""(?:[\s,;"'“”`|*•·>/#()\[\]_+%=→–—，、・{_STOPS}-]|\\[nrt]|\d{{1,2}}+(?!\d)(?:st|nd|rd|th)?)*+"""
)
_SEED_TALK = (
    r"\b(?:seed|mnemoni\w+|recovery|wallet|metamask|bip-?39|backup|semilla|semente|recupera\w+|сид|мнемони\w+)\b"
    r"|助记词|助記詞|种子|種子|シード|ニーモニック|시드|니모닉"
)
_LIST_TALK = r"\b(?:shopping|grocer|ingredient|buy\b|pack(?:ing)?\b|vocabulary|spelling|animals|colou?rs)"
# Twelve words drawn at random hold four of these about once in 20,000 phrases.
_GRAMMAR = word_set("""
    about again all also always any because before can have into just know like make more much must need now
    only other over that then there they this very want way what when where will you
""")
_HAN_RUN = re.compile("[\u4e00-\u9fff]{12,}+")


class Masked(NamedTuple):
    text: str
    kinds: tuple[str, ...]
    """What was taken out, each kind once: "API key", "private key" or "seed phrase"."""


_Secret = tuple[int, int, str]
"""Its start, end and kind."""

# Prose has few unbroken runs this long, so most texts need no search for keys.
_LONG_RUN = r"(?a)[\w+/=.:@-]{16}|[0-9a-fA-F]{4}[0-9a-fA-F\s]{62}"
_MARKER = rf"\[(?:{API_KEY}|{PRIVATE_KEY}|{SEED_PHRASE}) removed\]"
_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_AFTER_AN_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})"
_MOST_PASSES = 8

_ARMOURED = r"""(?ax)
    -----BEGIN[ A-Z0-9]{0,30}PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?: (?:[^-]|-(?!----)){0,20000}+ -----END[ A-Z0-9]{0,40}-----
      | (?: (?:\s|\\[nr]|>)*+ (?:[\w+/=]{16,}+ | (?:Proc-Type|DEK-Info|Version|Comment):[^\n]*+) )++ )
"""
_KNOWN_SHAPES = rf"""(?ax) (?:(?<![A-Za-z0-9])|(?<=bot)|{_AFTER_AN_ESCAPE}) (?:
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
  | [0-9]{{6,12}}(?::|%3[Aa])(?:AA[\w-]{{30,}}+|[\w-]{{35}}(?![\w-]))             # a Telegram bot's token
  | [MNO][\w-]{{22,26}}\.[\w-]{{6}}\.[\w-]{{27,}}+                                # a Discord bot's
)"""
_LABELLED = r"""(?aix)
    (?: (?P<private>priv(?:ate)?|signing|wallet)[ _-]?key
      | (?:(?<![a-z])|api|access|secret|auth)key | secret | token | bearer | authorization:[ ]basic )
    (?: [ ](?:for|of|to|on|from)(?:[ ][\w'.-]{1,30}+){1,4}? (?=:|[ ]is\b) )?
    [\s"'`*:=]{1,12}+ (?: (?:is|was)\b (?:[ ]now\b)? [\s"'`*:]{1,8}+ )?
    (?P<value> [\w+/~-] (?:[\w+/=~-]|\.(?=\w)){15,}+ )
"""
_IN_A_URL = r"""(?aix)
    ://[\w.%-]{0,64}+: (?P<password>[^\s/@\[]{8,200}+) @
  | (?: ://(?=[\w-]{20,200}+@)
      | [?&](?:password|passwd|pwd|auth|appid|sig|(?:x-\w{1,8}-)?signature)=
      | /webhooks?\w{0,2}/(?![a-z]{1,20}/) | /with/key/                            # where a hook is called
      | ://hooks?\.[\w.-]{1,60}+/(?:[a-z]{1,20}+/){0,3}+
      | (?:alchemy(?:api)?\.(?:com|io)|infura\.io)/(?:ws/)?v\d/                    # a rented node
      | (?:quiknode\.pro|chainstack\.com|getblock\.\w\w|blastapi\.io)/
      | ://(?:[\w-]{1,40}+\.){0,3}?(?:rpc|api\.developer)\.[\w.-]{1,60}+/(?:[a-z][\w-]{0,15}+/){0,3}+
      | \b(?:(?:discord|slack|pover|pbul|msteams|ifttt)://|gotifys?://[\w.:-]++/)  # a push service's address
    ) (?P<token>[\w%+=-](?:[\w/%+=-]|@(?=[\w-]{20})|\.(?=[\w-]{1,60}+/)){15,}+)
"""

_DIGIT = "[0-9a-fA-F]"
_HEX = rf"""(?x) (?:0[xX]|(?<![0-9A-Za-z])|{_AFTER_AN_ESCAPE}) (?:
    {_DIGIT}{{64}}
  | (?<!{_DIGIT}[ -]) (?=[0-9 -]{{0,78}}[a-fA-F])                                  # in groups
    (?:(?:{_DIGIT}{{4}}[ -]){{15}}{_DIGIT}{{4}}|(?:{_DIGIT}{{8}}[ -]){{7}}{_DIGIT}{{8}}) (?![ -]{_DIGIT}{{4}})
  | (?<=0[xX]) (?!{_DIGIT}{{40}}\s) (?=(?:{_DIGIT}{{8,56}}\s{{1,2}}){{1,3}}{_DIGIT})
    (?:{_DIGIT}\s{{0,2}}){{63}}{_DIGIT}                                            # broken over lines
) (?![0-9A-Za-z])"""
_REACH = 100
_HASH = r"(?:[a-z]{0,20}hash|tx[ _-]?id|sha-?\d*(?:sum)?|keccak-?\d*|checksum|digest|pub(?:lic)?[ _-]?key)"
_TRANSACTION = "(?:txn?|transaction(?:[ _-]?id)?)"
_LABEL_END = r"(?P<plural>e?s)?(?: (?:is|was|are|were))?[^a-z]{0,8}\Z"
# In "to sign the transaction: ...", the word says what the value is for, and not what it is.
_PURPOSE = rf"\b(?:for|sign\w*|in|with|pay|make|do|send|approve|an?|any|each|every) (?:\w+ )?{_TRANSACTION}"
_KEY_TALK = r"(?<!pub)(?<!public)(?<!public[ _-])keys?\b|secret|\bpriv|\bpk\b|\bseed|\b(?:im|ex)port"
_EXPLORER = r"https?://[\w.:-]+(?:/[\w#-]{1,20}){0,3}/(?:txs?|transactions?|block)/\Z"
_CALLED = r"\W{0,3}(?:is|was)(?: \w{1,12}){1,2} "
_SENTENCE_END = r"[.!?]\s"

IsPublic = Callable[[str], bool]
"""Is given 64 hex digits in lower case, without "0x"."""


def mask(text: str, is_public: IsPublic | None = None) -> Masked:
    """Each secret becomes a marker such as "[API key removed]". Masking the result changes nothing more.

    Addresses stay. 64 hex digits stay only if they are called a hash, stand in an explorer's link, or
    `is_public` knows them: a hash can be looked up again, but a leaked key is lost money.
    """
    kinds: dict[str, None] = {}
    # A marker can lay bare a secret that was glued to the one it replaces.
    for _ in range(_MOST_PASSES):
        before = text
        finders = (_armoured, _known_shapes, _labelled, _in_urls, partial(_hex_keys, is_public=is_public))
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


def _in_urls(text: str) -> Iterator[_Secret]:
    for match in re.finditer(_IN_A_URL, text):
        if match["password"]:
            yield *match.span("password"), API_KEY
        elif _looks_random(match["token"]) and not _is_public("", match["token"]):
            yield *match.span("token"), API_KEY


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


def _hex_keys(text: str, is_public: IsPublic | None) -> Iterator[_Secret]:
    previous_end, in_a_list = 0, False
    for match in re.finditer(_HEX, text):
        start, end = match.span()
        before = re.split(_MARKER, text[max(start - _REACH, previous_end) : start])[-1].lower()
        after = text[end : end + _REACH // 2].lower()
        # In a list of hashes only the first stands beside the word that names them.
        listed = in_a_list and re.fullmatch(r"[^a-z]{1,12}(?:and )?", text[previous_end:start]) is not None
        label = _hash_label(before)
        previous_end, in_a_list = end, listed or bool(label and label["plural"])
        called = label or listed or re.match(rf"{_CALLED}(?:{_HASH}|{_TRANSACTION})\b(?! ?\w* key)", after)
        if re.search(_EXPLORER, before) or (called and not re.match(rf"{_CALLED}(?<!public )key\b", after)):
            continue
        if not (is_public and is_public(re.sub(r"\A0x|[\s-]", "", match[0].lower()))):
            yield start, end, PRIVATE_KEY


def _hash_label(before: str) -> re.Match[str] | None:
    if re.search(rf"\b(?:you|please|to) hash{_LABEL_END}", before):
        return None
    if label := re.search(rf"(?<![a-z]){_HASH}(?: of(?: \S+){{1,3}}?(?=:| is))?{_LABEL_END}", before):
        return label
    if re.search(_KEY_TALK, re.split(_SENTENCE_END, before)[-1]) or re.search(_PURPOSE + _LABEL_END, before):
        return None
    return re.search(rf"(?<![a-z]){_TRANSACTION}{_LABEL_END}", before)


def _seed_phrases(text: str) -> Iterator[_Secret]:
    text = re.sub(_MARKER, lambda marker: "~" * len(marker[0]), text)
    position = 0
    for start, end in sorted([*_spaced(text), *_unspaced(text)], key=lambda span: (span[0], -span[1])):
        if end > position:
            yield max(start, position), end, SEED_PHRASE
            position = end


@cache
def _wordlists() -> list[tuple[Mnemonic, dict[str, str]]]:
    """For each language, its words by their folded forms, since people leave accents out."""
    standards = map(Mnemonic, sorted(Mnemonic.list_languages()))
    return [(one, dict(zip(map(fold, one.wordlist), one.wordlist, strict=True))) for one in standards]


@cache
def _listed_anywhere() -> frozenset[str]:
    return frozenset(word for _, listed in _wordlists() for word in listed)


def _spaced(text: str) -> Iterator[_Span]:
    said: list[str] = _SEED_WORD.findall(fold(text))
    if len(said) < _SHORTEST:
        return
    # This pass runs in C, and ends most searches.
    if _TELLTALE not in bytes(map(_listed_anywhere().__contains__, filter(None, said))):
        return
    spans = [match.span() for match in _SEED_WORD.finditer(text) if match[1]]
    words = [fold(text[start:end]) for start, end in spans]
    listed = bytes(map(_listed_anywhere().__contains__, words))
    for stretch in re.finditer(rb"\x00?(?:\x01++\x00?)++", listed):
        if len(stretch[0]) >= _SHORTEST and _TELLTALE in stretch[0]:
            for run in _unbroken(text, spans[slice(*stretch.span())]):
                yield from _phrases(text, run)


def _unspaced(text: str) -> Iterator[_Span]:
    """Chinese prose is made of listed characters too, so this needs talk of a seed and a right checksum."""
    for run in _HAN_RUN.finditer(text):
        if re.search(_SEED_TALK, fold(text[max(run.start() - 40, 0) : run.start() + 8])):
            for phrase in (run[0][-length:] for length in _LENGTHS[::-1] if length <= len(run[0])):
                if any(_has_checksum(phrase, *wordlist) for wordlist in _wordlists()):
                    yield run.end() - len(phrase), run.end()


def _unbroken(text: str, spans: Sequence[_Span]) -> Iterator[Sequence[_Span]]:
    first = 0
    for n in range(1, len(spans) + 1):
        between = text[spans[n - 1][1] : spans[n][0]].replace("%20", " ") if n < len(spans) else None
        if between is None or not _BETWEEN_WORDS.fullmatch(between):
            if n - first >= _SHORTEST:
                yield spans[first:n]
            first = n


def _phrases(text: str, spans: Sequence[_Span]) -> Iterator[_Span]:
    """A listed word that stands next to a phrase goes with it: where the phrase ends would be a guess."""
    words = [fold(text[start:end]) for start, end in spans]
    lead_in = fold(text[max(spans[0][0] - 80, 0) : spans[2][1]])
    announced = re.search(_SEED_TALK, lead_in) is not None
    a_list = not announced and re.search(_LIST_TALK, lead_in) is not None
    for standard, listed in _wordlists():
        for match in re.finditer(rb"\x01{%d,}" % _SHORTEST, _marks(words, listed, forgive_typos=announced)):
            first, last = _own_sentence(text, spans, *match.span())
            run = words[first:last]
            drawn_at_random = not _reads_as_prose(run) and (announced or len(set(run)) >= 9)
            if (drawn_at_random and not a_list) or _has_checksum(run, standard, listed):
                yield spans[first][0], spans[last - 1][1]


def _own_sentence(text: str, spans: Sequence[_Span], first: int, last: int) -> _Span:
    """Leaves out a word or two beyond a full stop or a colon, if what is between is a phrase by itself."""
    stop = re.compile(rf"(?<!\d)[{_STOPS}]")
    stops = [n for n in range(first + 1, last) if stop.search(text, spans[n - 1][1], spans[n][0])]
    for start, end in zip([first, *stops], [*stops, last], strict=True):
        if end - start >= _SHORTEST and max(start - first, last - end) <= _MOST_NEIGHBOURS:
            return (start, end) if end - start in _LENGTHS or last - first not in _LENGTHS else (first, last)
    return first, last


def _marks(words: Sequence[str], listed: dict[str, str], *, forgive_typos: bool) -> bytes:
    """1 for each word that may belong to a phrase. One typo must not leave the other words in the open."""
    marks = bytes(map(listed.__contains__, words))
    if not forgive_typos:
        return marks
    forgiven = bytes(mark or len(word) > 3 for word, mark in zip(words, marks, strict=True))
    return forgiven if sum(forgiven) - sum(marks) <= _MOST_TYPOS else marks


def _reads_as_prose(words: Sequence[str]) -> bool:
    return 3 * sum(word in _GRAMMAR for word in words) >= len(words)


def _has_checksum(words: Sequence[str], standard: Mnemonic, listed: dict[str, str]) -> bool:
    """Test phrases repeat one word, and are looked for among their neighbours too."""
    repetitive = 1 < len(set(words)) <= 6 and len(words) <= _SHORTEST + 4
    windows = [words[n : n + _SHORTEST] for n in range(len(words) - _SHORTEST + 1)] if repetitive else []
    return any(
        len(run) in _LENGTHS and standard.check(" ".join(listed.get(word, word) for word in run))
        for run in (words, *windows)
    )
