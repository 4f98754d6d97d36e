"""A small line chart as SVG, with both axes from 0 to 100."""

from collections.abc import Mapping, Sequence
from html import escape

COLOURS = ("#0b62a4", "#b3541e")


def _x(value: float) -> float:
    return round(60 + 5.4 * value, 1)


def _y(value: float) -> float:
    return round(350 - 3 * value, 1)


def _text(x: float, y: float, text: object, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {more}>{escape(str(text))}</text>'


def line_chart(
    lines: Mapping[str, Sequence[tuple[float, float]]], *, title: str, x_label: str, y_label: str
) -> str:
    """Each line is named at its last point."""
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 630 405"',
        ' font-family="sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>",
        '<rect width="630" height="405" fill="white"/>',
        _text(330, 26, title, more='font-size="15" font-weight="bold"'),
        _text(330, 392, x_label),
        _text(-200, 20, y_label, more='transform="rotate(-90)"'),
    ]
    for tick in range(0, 101, 20):
        grid = f"M{_x(0)} {_y(tick)}H{_x(100)}M{_x(tick)} {_y(0)}V{_y(100)}"
        parts += [
            f'<path d="{grid}" stroke="#ddd"/>',
            _text(_x(tick), 368, tick),
            _text(52, _y(tick) + 4, tick, "end"),
        ]
    for colour, (name, points) in zip(COLOURS, lines.items(), strict=True):
        path = " ".join(f"{_x(x)},{_y(y)}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{_x(x)}" cy="{_y(y)}" r="3.5" fill="{colour}"/>' for x, y in points]
        parts.append(_text(_x(points[-1][0]) - 9, _y(points[-1][1]) + 4, name, "end", f'fill="{colour}"'))
    return "\n".join([*parts, "</svg>\n"])
