"""The code blocks of the README and the docs, for the tests that run them."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def snippets(page: str, language: str = "python") -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(), re.DOTALL)
