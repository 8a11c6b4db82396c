"""Draws the README's chart. Its colours read on a light page and on a dark one."""

from html import escape

TEXT, OURS, THEIRS = "#78818c", "#2f81f7", "#9aa3ad"
COLUMNS, PANEL, LABEL, BAR, ROW = 2, 420, 105, 255, 21


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def draw(title: str, panels: dict[str, dict[str, float]]) -> str:
    """A panel of bars for each cast, all on one scale, from each contender's nanoseconds per element."""
    scale = BAR * min(min(times.values()) for times in panels.values())
    shapes, top, casts = [text(0, 16, title, 'font-size="15"')], 50, list(panels.items())
    for start in range(0, len(casts), COLUMNS):
        row = casts[start : start + COLUMNS]
        for column, (cast, times) in enumerate(row):
            left = column * PANEL + LABEL
            shapes.append(text(left, top, cast, 'font-weight="bold" font-size="14"'))
            for rank, name in enumerate(sorted(times, key=times.__getitem__), 1):
                y, width, ours = top + rank * ROW, scale / times[name], name == "everyfloat"
                style = f'font-weight="bold" fill="{OURS}"' if ours else ""
                colour = OURS if ours else THEIRS
                shapes += [
                    text(left - 8, y, name, f'text-anchor="end" {style}'),
                    f'<rect x="{left}" y="{y - 12}" width="{width:.1f}" height="15" fill="{colour}"/>',
                    text(left + width + 6, y, f"{1 / times[name]:.2f}", style),
                ]
        top += (max(len(times) for _, times in row) + 2) * ROW
    size = f'viewBox="0 0 {COLUMNS * PANEL} {top - ROW}" width="{COLUMNS * PANEL}" height="{top - ROW}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{TEXT}">'
    return "\n".join([opening, f"<title>{escape(title)}</title>", *shapes, "</svg>\n"])
