import json

import pytest

from bide.text.decode import UTF8, decode, encoding_of

WESTERN = [
    "café",
    "Lives in São Paulo",
    "Rent is £500",
    "Åse bor i Tromsø",
    "Mi niño vive en España",
    "Perché è così caro il caffè",
    "Grüße aus München",
    "Zoë’s café – “très bien”, déjà vu à Besançon, où l'été coûte 5 €",
]
OTHERS = [
    ("Moja siostra mieszka w Łodzi i pracuje jako lekarz, lubi żółte róże oraz ciężką pracę", "cp1250"),
    ("Моя сестра живёт в Казани и работает врачом в городской больнице", "cp1251"),
    ("Η αδελφή μου μένει στην Αθήνα και δουλεύει στο νοσοκομείο", "cp1253"),
    ("来週は歯医者に行きます。そのあとで友達と駅の近くで昼ご飯を食べる予定です。", "cp932"),
]


@pytest.mark.parametrize(("text", "encoding"), [*((text, "cp1252") for text in WESTERN), *OTHERS])
def test_a_code_page_is_read_alone_and_among_english_keys(text, encoding):
    among = json.dumps([{"created_at": "2025-03-14"}] * 300 + [{"memory": text}], ensure_ascii=False)
    assert [decode(form.encode(encoding)) for form in (text, among)] == [text, among]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", ["Rows\n", "Grüß dich 🙂\r\n", '{"payees": {"Zoë": "0x"}}'])
def test_unicode_is_read_in_every_form(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le"])
def test_a_sample_may_end_inside_a_character(encoding):
    text = "Rows on Sundays 🙂 " * 300 + "🙂"
    assert decode(text.encode(encoding)[:-2]) == text[:-1] + "\ufffd"


def test_a_stray_byte_or_padding_does_not_garble_utf8():
    assert decode("Zoë and Åse".encode() + b" caf\xe9.") == "Zoë and Åse caf\ufffd."
    assert decode("Zoë rows".encode() + bytes(65)).rstrip("\0") == "Zoë rows"


def test_utf8_that_looks_like_noise_is_still_utf8():
    assert decode("░▒▓░▒▓ $%&*+<=>".encode()) == "░▒▓░▒▓ $%&*+<=>"


def test_a_strict_caller_gets_no_guess():
    assert encoding_of("café".encode("cp1252"), code_pages=False) == UTF8
