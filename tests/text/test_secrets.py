"""Every key here is a dummy, put together at run time so that no scanner takes it for a real one."""

import hashlib
import json
from itertools import product
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mnemonic import Mnemonic

from bide.memory import Memory, mask
from bide.text.words import fold

RANDOM = "q7Zk2Rw9" * 16
HEX = hashlib.sha256(b"one").hexdigest()
HASH = "0x" + hashlib.sha256(b"two").hexdigest()
ADDRESS = HASH[:42]
ENGLISH = Mnemonic("english")
WORDS = ENGLISH.to_mnemonic(bytes.fromhex(HEX)[:16]).split()
PEM_HEAD, PEM_FOOT = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
PEM = f"{PEM_HEAD}\n{RANDOM[:64]}\n{RANDOM[:64]}\nq7Zk==\n{PEM_FOOT}"

PREFIXES = ["sk-", "sk-ant-api03-", "sk-proj-", "sk-or-v1-", "xai-", "gsk_", "hf_", "ghp_", "github_pat_"]
PREFIXES += ["glpat-", "xoxb-12-", "sk_live_", "AIza", "npm_", "123456789:AA"]
API_KEYS = [prefix + RANDOM[:40] for prefix in PREFIXES]
API_KEYS += ["AKIA" + RANDOM[:16].upper(), ".".join(["eyJ" + RANDOM[:20]] * 3)]
PRIVATE_KEYS = [PEM, HEX, "0x" + HEX, "xprv" + RANDOM[:107], "5K" + RANDOM[:49], "L" + RANDOM[:51]]


@pytest.mark.parametrize(
    ("key", "kind"), [*((k, "API key") for k in API_KEYS), *((k, "private key") for k in PRIVATE_KEYS)]
)
@pytest.mark.parametrize("frame", ["{}", "Use `{}`, please.", "这是{}请保存", '{{"a": "b\\n{}"}}'])
def test_a_key_is_known_by_its_shape(frame, key, kind):
    assert mask(frame.format(key)) == (frame.format(f"[{kind} removed]"), (kind,))


@pytest.mark.parametrize(
    "frame",
    [
        "My API key is {}.",
        "the api key for the weather service is {}",
        "export WEATHER_KEY={}",
        "aws_secret_access_key = {}",
        '{{"accessToken": "{}"}}',
        "Authorization: Bearer {}",
        "https://example.com/?apikey={}&q=1",
        "https://example.com/?key={}&q=1",
        "**Client secret:** {}",
        "Here's my Mistral key: {}",
        "postgresql://ana:{}@localhost/db",
    ],
)
@pytest.mark.parametrize("value", [RANDOM[:20], HEX[:32]])
def test_a_key_is_known_by_its_label(frame, value):
    assert mask(frame.format(value)).text == frame.format("[API key removed]")


@pytest.mark.parametrize(
    "frame",
    [
        "PRIVATE_KEY={}",
        f"The tx is {HASH} and the private key is {{}}",
        f"The tx is {HASH} and here is the other thing {{}}",
        "I sent you the key to the wallet, {}",
        "The key that signs each transaction is {}",
        "For the transaction, {} is my private key",
        "Here is my private key, never put it in a transaction: {}",
        "Exported from my wallet so you can swap for me: {}",
        "Use this for the payment {}",
        "Here is what you need to sign the transaction: {}",
        "The transfer failed, so try with {} instead",
        "my wallet id: {}",
        f"tx: {HASH}\n{{}}",
        "can you hash {}",
        "https://example.com/import/{}",
        "usethis{}",
    ],
)
def test_a_hex_key_goes_though_a_transaction_is_mentioned(frame):
    assert mask(frame.format("0x" + HEX)).text == frame.format("[private key removed]")


@pytest.mark.parametrize(
    "text",
    [
        f"Transaction hash: {HASH}",
        f"https://basescan.org/tx/{HASH}",
        json.dumps({"transactionHash": HASH, "blockHash": HASH, "tx_hash": HASH}),
        f"Sent 5 USDC to {ADDRESS}. Transaction {HASH}.",
        f"I lost the key, see https://base.blockscout.com/tx/{HASH}",
        f"{HASH} is the transaction",
        f"The txs:\n1. {HASH}\n2. {HASH}\n3. {HASH}",
        f"I lost my key. The tx was {HASH}",
        f"The SHA-256 of release.tar.gz is {HEX}",
        f"image@sha256:{HEX}",
        f"https://docs.google.com/document/d/{RANDOM[:44]}/edit and https://youtu.be/{RANDOM[:11]}",
        f"https://github.com/octokit/webhooks/commit/{HEX[:40]} and https://github.com/grpc/grpc/{HEX[:40]}",
        f"{ADDRESS} 123456789012345678901234 and {HEX[:32]} {HEX[32:]}",
        "Mañana quiero comprar pan, leche y fruta. Luego voy al banco, porque tengo que pagar la casa.",
        "我们今天下午一起去学校看老师然后回家做饭。钱包在家里我们今天下午一起去学校看老师",
        f"My public key is {HEX}",
        f"PUBLIC_KEY={RANDOM[:40]}",
        f"The token is {ADDRESS}, and my address is {ADDRESS}",
        f"The token {RANDOM[:44]} is on Solana",
        "api_key = settings.OPENAI_API_KEY",
        "The API key is YOUR_API_KEY_GOES_HERE",
        "The private key is /home/ana/.ssh/id_ed25519",
        "The secret is well-seasoned-cast-iron; see task-1234567890abcdefghij and sk-learn-is-a-library",
        f"A key file starts with {PEM_HEAD}, they say",
        "You can make that happen because people always want more time, more space, more fun, more love.",
        "you know what you want you can have all that you need now just ask",
        "Shopping: apple, banana, egg, lemon, orange, garlic, onion, oil, tomato, bean, rice, salt, milk",
        "one two three four five six seven eight nine ten eleven twelve",
        "very " * 30,
    ],
)
def test_what_is_no_secret_stays(text):
    assert mask(text) == (text, ())


def test_a_hex_key_goes_in_groups_or_over_two_lines():
    for size, joint in (4, " "), (8, "-"), (8, " "), (32, "\n"), (50, "\r\n"):
        key = "0x" * (size > 8) + joint.join(HEX[n : n + size] for n in range(0, 64, size))
        assert mask(f"Here: {key}. Thanks").text == "Here: [private key removed]. Thanks"


def test_a_bare_hash_stays_only_if_it_is_known():
    text = f"Did {HASH.upper()} confirm? And 0x{HEX}?"
    assert mask(text).text == "Did [private key removed] confirm? And [private key removed]?"
    assert mask(text, {HASH[2:]}.__contains__).text == text.replace("0x" + HEX, "[private key removed]")


def test_memory_keeps_a_hash_that_its_caller_knows_or_a_tool_has_shown(database_url, tmp_path):
    own = hashlib.sha256(b"three").hexdigest()
    with Memory(database_url, is_transaction={own}.__contains__) as memory, Memory() as other:
        thread = memory.thread
        shown = thread.finish(thread.open("Any news?").id, f"Yes: {HASH}", payload={"tx": HASH})
        asked = thread.open(f"Are {HASH} and 0x{own} in? And {HEX}?")
        thread.finish(asked.id)
        said = ["Any news?", f"Yes: {HASH}", f"Are {HASH} and 0x{own} in? And [private key removed]?"]
        assert [turn.text for turn in thread.page()] == said
        assert HASH in memory.add(f"The rent went as {HASH}").content
        assert HASH not in memory.scope("another").add(f"The rent went as {HASH}").content
        memory.export_to(tmp_path / "export.json")
        other.import_from(tmp_path / "export.json")
        assert other.thread.get(shown.id).text == shown.text


def test_a_token_goes_from_a_url():
    token, bot = RANDOM[:33], f"123456789:AA{RANDOM[:33]}"
    for url in [
        f"https://api.telegram.org/bot{bot}/sendMessage?chat_id=1",
        f"https://api.telegram.org/file/bot{bot.replace(':', '%3A')}/photo.jpg",
        f"tgram://{bot}/42",
        f"https://discordapp.com/api/webhooks/123456789012345678/{token}",
        f"https://hooks.slack.com/services/T01/B02/{token}",
        f"https://hooks.zapier.com/hooks/catch/123/{token}/",
        f"https://x.webhook.office.com/webhookb2/{HEX[:32]}@{HEX[:32]}/IncomingWebhook/{token}",
        f"https://maker.ifttt.com/trigger/door/with/key/{token}",
        f"https://base-mainnet.g.alchemy.com/v2/{token}",
        f"wss://mainnet.infura.io/ws/v3/{token}",
        f"https://calm-sea.base-mainnet.quiknode.pro/{token}/",
        f"https://rpc.ankr.com/base/{token}",
        f"https://api.developer.coinbase.com/rpc/v1/base/{token}",
        f"https://{token}@github.com/ana/notes.git",
        f"https://example.com/weather?q=Graz&appid={token}",
        f"https://example.com/file?sv=1&sig={token}%3D",
        f"https://example.com/?next=%2Fapi%3Fk%3Dsk-proj-{token}",
        f"gotify://push.example.com/{token}",
    ]:
        masked = mask(f"Use {url} please")
        assert masked.kinds == ("API key",), url
        assert RANDOM[:12] not in masked.text, url
        assert masked.text.endswith(" please")


def test_a_key_file_goes_when_it_is_cut_short_or_escaped():
    assert (
        mask(f"{PEM_HEAD}\n{RANDOM[:64]}\n{RANDOM[:30]}\nIs it whole?").text
        == "[private key removed]\nIs it whole?"
    )
    assert mask(json.dumps({"pem": PEM})).text == '{"pem": "[private key removed]"}'


LAYOUTS = [
    " ".join,
    ", ".join,
    "\r\n".join,
    "\n- ".join,
    '", "'.join,
    ". ".join,
    ".".join,
    "%20".join,
    "\u3000".join,
    lambda words: ". ".join(" ".join(words[n : n + 4]) for n in range(0, len(words), 4)),
    lambda words: " ".join(f"{n}th: {word}" for n, word in enumerate(words, 1))[5:],
    lambda words: " ".join(words).upper(),
    lambda words: "\n".join(f"{n}. {word}" for n, word in enumerate(words, 1))[3:],
    lambda words: " ".join(f"{n}) {word.title()}" for n, word in enumerate(words, 1))[3:],
]


@given(st.integers(), st.sampled_from([16, 20, 24, 28, 32]), st.sampled_from(LAYOUTS), st.booleans())
def test_a_seed_phrase_goes_in_any_layout_and_with_a_bad_checksum(seed, size, layout, damaged):
    words = ENGLISH.to_mnemonic(hashlib.sha256(str(seed).encode()).digest()[:size]).split()
    phrase = layout(words[::-1] if damaged else words)
    assert mask(f"Voilà: {phrase}. Thanks.") == ("Voilà: [seed phrase removed]. Thanks.", ("seed phrase",))


def test_a_seed_phrase_goes_in_every_language_of_the_standard():
    for language in Mnemonic.list_languages():
        words = Mnemonic(language).to_mnemonic(bytes.fromhex(HEX)[:16]).split()
        for form, layout in product(["NFC", "NFKD"], LAYOUTS):
            phrase = normalize(form, layout(words))
            assert mask(f"Ok: {phrase}").text == "Ok: [seed phrase removed]", (language, phrase)
        assert mask(fold(" ".join(words))).text == "[seed phrase removed]"
    unspaced = Mnemonic("chinese_simplified").to_mnemonic(bytes.fromhex(HEX)[:16]).replace(" ", "")
    assert mask(f"我的助记词是{unspaced}。").text == "我的助记词是[seed phrase removed]。"


def test_the_sentence_after_a_phrase_stays():
    assert mask(f"{' '.join(WORDS)}. Keep it.").text == "[seed phrase removed]. Keep it."


@pytest.mark.parametrize(
    "words",
    [
        ["test"] * 11 + ["junk"],
        ["abandon"] * 12,
        [*WORDS[:5], "elefant", *WORDS[6:]],
        [*WORDS[:11], "elefant"],
    ],
)
def test_an_announced_phrase_goes_with_repeats_or_a_typo(words):
    assert mask(f"My seed phrase is {' '.join(words)}").text == "My seed phrase is [seed phrase removed]"


def test_a_test_phrase_goes_with_a_listed_word_beside_it():
    assert mask("use " + "test " * 11 + "junk please").kinds == ("seed phrase",)


def test_of_four_values_only_the_hash_is_left():
    text = f"Key {API_KEYS[1]}, seed: {' '.join(WORDS)}. Private key 0x{HEX}, tx {HASH}"
    assert mask(text) == (
        f"Key [API key removed], seed: [seed phrase removed]. Private key [private key removed], tx {HASH}",
        ("API key", "private key", "seed phrase"),
    )


PARTS = [*API_KEYS[:2], PEM, PEM_HEAD, HASH, RANDOM[:20], " ".join(WORDS), " ".join(WORDS[:11]), "elefant"]
PARTS += ["tx", "key", "token:", "is", "seed", "sent", "shopping", "so " * 20, "\n", "."]


@given(st.lists(st.sampled_from(PARTS), max_size=12), st.sampled_from([" ", ""]))
def test_masking_again_changes_nothing(parts, joint):
    once = mask(joint.join(parts)).text
    assert mask(once) == (once, ())
