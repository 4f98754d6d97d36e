"""Tells whether a sentence may restrict money. It errs towards yes, since a yes only makes the wallet ask.

Currency signs and numbers are found in any language, so that no list of words has to be complete.
"""

import re
import unicodedata

from bide.text.numerals import has_foreign_numeral, in_digits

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
