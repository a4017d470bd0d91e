"""A bar chart of ratios as SVG, on a logarithmic axis whose bars start at 1."""

import math
from html import escape

LABELS, PLOT, ROW, TOP = 150, 500, 20, 50


def ratio_chart(title: str, ratios: dict[str, float]) -> str:
    powers = [0.0, *map(math.log2, ratios.values())]
    low, high = math.floor(min(powers) - 0.01), math.ceil(max(powers) + 0.01)
    width, bottom = LABELS + PLOT + 60, TOP + ROW * len(ratios)

    def x(power: float) -> float:
        return round(LABELS + PLOT * (power - low) / (high - low), 1)

    def text(left: float, top: float, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(width / 2, 18, "middle", title),
    ]
    for power in range(low, high + 1):
        colour = "#ddd" if power else "#333"
        parts.append(f'<path d="M{x(power)} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x(power), TOP - 9, "middle", f"{2.0**power:g}×"))
    for row, (name, ratio) in enumerate(ratios.items()):
        top, end = TOP + ROW * row, x(math.log2(ratio))
        colour = "#2b6cb0" if ratio >= 1 else "#c05621"
        parts.append(f'<path d="M{x(0)} {top + 10}H{end}" stroke="{colour}" stroke-width="14"/>')
        parts.append(text(LABELS - 8, top + 14, "end", name))
        parts.append(text(max(end, x(0)) + 5, top + 14, "start", f"{ratio:.2f}"))
    size = f'width="{width}" height="{bottom + 10}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])
