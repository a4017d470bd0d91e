"""The tables of docs/performance.md. Each lies between `<!-- bench:NAME -->` and `<!-- /bench:NAME -->`."""

import re
import sys
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/performance.md"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewrite(page: Path, sections: dict[str, str]) -> None:
    """Replaces what lies between each section's markers, unless the section is empty."""
    text = page.read_text()
    for name, section in sections.items():
        start, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
        if not (found := re.search(f"{start}.*?{end}", text, re.DOTALL)):
            sys.exit(f"{page} has no {start} and {end}")
        if section:
            text = text.replace(found[0], f"{start}\n\n{section}\n\n{end}")
    page.write_text(text)
