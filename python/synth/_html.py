"""Draws a report's views. Text takes the page's own colour, so they suit light and dark themes."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from pathlib import PurePath

from synth._records import Area, Causes, Line, Step, TimedInstruction, Worker, in_cycles

COLOURS = {
    "single_issue": "#7fbf7b",
    "dual_issue": "#2e9147",
    "dependency": "#e6a23c",
    "double_precision": "#b07aa1",
    "busy_unit": "#b07aa1",
    "branch_miss": "#e15759",
    "hint_wait": "#f19a9b",
    "fetch": "#9c755f",
    "local_store": "#45b0ac",
    "cache_miss": "#9c755f",
    "dma_wait": "#4e86c8",
    "channel_wait": "#9370db",
    "barrier": "#d37295",
    "idle": "#8888",
}
ACTIVITIES = {
    "computes": COLOURS["dual_issue"],
    "waits for DMA": COLOURS["dma_wait"],
    "waits for others": COLOURS["barrier"],
    "get": COLOURS["local_store"],
    "put": COLOURS["dependency"],
}
ISSUE = ("single_issue", "dual_issue")
FAINT = "#8883"
FONT = "font:12px/1.5 ui-monospace,Menlo,Consolas,monospace"
MOST_LINES, MOST_ROWS, LONGEST_STALL = 8, 1500, 24
LOCAL_STORE = 256 << 10


def framed(*parts: str) -> str:
    return f'<div style="{FONT};overflow-x:auto;margin:0.5em 0">{"".join(parts)}</div>'


def swatch(colour: str, width: float = 10) -> str:
    style = f"display:inline-block;width:{width:.1f}px;height:10px;background:{colour}"
    return f'<span style="{style}"></span>'


def legend(colours: Iterable[tuple[str, str]]) -> str:
    keys = (f"{swatch(colour)}&nbsp;{name.replace('_', '&nbsp;')}" for name, colour in colours)
    return f"<div>{' &ensp; '.join(keys)}</div>"


def bar(causes: Causes, most: int, width: int = 160) -> str:
    return "".join(swatch(COLOURS[name], width * n / most) for name, n in causes.items() if n)


def table(aligns: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML. A row of one cell spans the table."""

    def row(cells: Sequence[str], tag: str) -> str:
        span = f' colspan="{len(head)}"' if len(cells) == 1 else ""
        sides = ("left" if align == "<" or span else "right" for align in aligns)
        return "".join(
            f'<{tag}{span} style="text-align:{side};padding:0 0.7em;white-space:pre">{cell}</{tag}>'
            for side, cell in zip(sides, cells, strict=False)
        )

    body = "".join(f'<tr style="background:none">{row(cells, "td")}</tr>' for cells in rows)
    style = "border-collapse:collapse;font:inherit;color:inherit;margin:0.5em 0;table-layout:auto"
    rule = f"border-bottom:1px solid {COLOURS['idle']}"
    return f'<table style="{style}"><tr style="{rule}">{row(head, "th")}</tr>{body}</table>'


def place(line: Line) -> str:
    if line.file is None:
        return "(no line)"
    return escape(f"{PurePath(line.file).name}:{line.line}  {line.source[:80]}")


def summary(heading: Sequence[str], causes: Causes, lines: Sequence[Line]) -> str:
    total = max(sum(causes.values()), 1)

    def share(own: Causes, name: str) -> list[str]:
        cycles = sum(own.values())
        return [f"{cycles:,}", f"{cycles / total:.1%}", bar(own, total), name]

    return framed(
        *(f"<div><b>{escape(line)}</b></div>" for line in heading),
        table(
            ">><<",
            ["cycles", "share", "", "cause"],
            [
                *(share({name: n}, name.replace("_", " ")) for name, n in causes.items() if n),
                ["", "", "", "<b>line</b>"],
                *(share(line.causes, place(line)) for line in lines[:MOST_LINES]),
            ],
        ),
    )


def listing(instructions: Sequence[TimedInstruction], lines: Sequence[Line]) -> str:
    shown = sorted(instructions, key=lambda own: -own.cycles)[:MOST_ROWS]
    shown.sort(key=lambda own: (own.program, own.address))
    most = max((own.cycles for own in shown), default=1)
    numbers = {(line.file, line.line): line for line in lines}
    rows = []
    for key, run in groupby(shown, lambda own: (own.file, own.line)):
        source = f'<span style="opacity:0.65">{place(numbers[key])}</span>'
        for own in run:
            if own.symbol:
                rows.append([f"<b>{escape(own.symbol)}:</b>"])
            stalls = (
                f"{name.replace('_', ' ')} {n:,}"
                for name, n in own.causes.items()
                if n and name not in ISSUE
            )
            rows.append(
                [
                    f"{own.address:x}",
                    own.pipe + ("+" if own.causes["dual_issue"] else ""),
                    escape(own.text),
                    f"{own.count:,}",
                    f"{own.cycles:,}",
                    bar(own.causes, most, 100),
                    ", ".join(stalls),
                    source,
                ]
            )
            source = ""
    head = ["address", "pipe", "instruction", "count", "cycles", "", "stalls", "line"]
    left_out = len(instructions) - len(shown)
    return framed(
        table("><<>><<<", head, rows),
        "<div>+ issues together with the next instruction</div>",
        f"<div>{left_out:,} cheaper instructions are left out.</div>" if left_out else "",
    )


def rectangle(x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> str:
    title = f"<title>{escape(tip)}</title>" if tip else ""
    box = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {box} fill="{colour}">{title}</rect>' if width > 0 and height > 0 else ""


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    attributes = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="currentColor"'
    return f'<text {attributes} style="white-space:pre">{escape(text)}</text>'


def picture(width: float, height: float, parts: Iterable[str]) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    style = "display:block;max-width:none"
    return f'<svg {size} style="{style}" shape-rendering="crispEdges">{"".join(parts)}</svg>'


def pipeline(steps: Sequence[Step], instructions: Sequence[TimedInstruction]) -> str:
    left, cell, row = 330, 7, 15
    parts, causes = [], set()
    x = right = left
    for index, step in enumerate(steps):
        own, y = instructions[step.instruction], index * row
        is_second = index > 0 and steps[index - 1].issues == step.issues
        is_first = index + 1 < len(steps) and steps[index + 1].issues == step.issues
        x -= cell * is_second
        parts += [label(70, y + 11, f"{step.issues}", "end")]
        parts += [label(80, y + 11, f"{own.pipe:<8}{own.text}")]
        spans = [
            (step.before, step.issues - step.begins),
            (ISSUE[is_first or is_second], 1),
            (step.after, step.ends - step.issues - 1),
        ]
        for cause, cycles in spans:
            if cause in ISSUE and cycles:
                parts.append(rectangle(x, y + 5, cell * own.latency, 4, COLOURS["idle"]))
                right = max(right, x + cell * own.latency)
            width = cell * min(cycles, LONGEST_STALL)
            parts.append(rectangle(x, y + 1, width, row - 3, COLOURS[cause], f"{cause} {cycles}"))
            causes |= {cause} if cycles else set()
            x += width
    keys = [(name, colour) for name, colour in COLOURS.items() if name in causes]
    return framed(
        legend([*keys, ("result under way", COLOURS["idle"])]),
        picture(max(x, right), row * len(steps), parts),
    )


def timeline(workers: Sequence[Worker], interval: int, cycles: int) -> str:
    left, width, tall, thin = 100, 720, 18, 5
    scale = width / max(cycles, 1)
    colours = list(ACTIVITIES.values())
    parts, y = [], 4
    for worker in workers:
        moves = worker.bytes_got + worker.bytes_put > 0
        parts += [label(0, y + 13, worker.name), rectangle(left, y, width, tall, FAINT)]
        begin = 0
        for shares, run in groupby(worker.timeline):
            length = min(interval * len(list(run)), cycles - begin)
            x, across, top = left + scale * begin, scale * length + 0.2, float(y)
            heights = [share / min(interval, length) for share in shares]
            for height, colour in zip(heights[:3], colours, strict=False):
                parts.append(rectangle(x, top, across, tall * height, colour))
                top += tall * height
            for lane in (0, 1):
                top = y + tall + 1 + lane * thin
                height = thin * min(heights[3 + lane], 1)
                parts.append(
                    rectangle(x, top, across, height and max(height, 1), colours[3 + lane])
                )
            begin += length
        y += tall + 6 + 2 * thin * moves
    for quarter, anchor in enumerate(["start", "middle", "middle", "middle", "end"]):
        text = in_cycles(cycles) if quarter == 4 else f"{cycles * quarter // 4:,}"
        parts.append(label(left + width * quarter / 4, y + 10, text, anchor))
    return framed(legend(ACTIVITIES.items()), picture(left + width, y + 16, parts))


def local_store(areas: Sequence[Area]) -> str:
    if not areas:
        return framed("The program has no local store.")
    width, height = 720, 26
    palette = list(dict.fromkeys(COLOURS.values()))[1:-1]
    parts, rows = [rectangle(0, 0, width, height, FAINT)], []
    for index, area in enumerate(areas):
        colour = palette[index % len(palette)]
        x, across = (width * n / LOCAL_STORE for n in (area.address, area.size))
        parts.append(rectangle(min(x, width - 2), 0, max(across, 2), height, colour, area.name))
        share = f"{area.size / LOCAL_STORE:.1%}"
        rows.append(
            [swatch(colour), f"0x{area.address:05x}", f"{area.size:,}", share, escape(area.name)]
        )
    parts += [label(0, height + 14, "0"), label(width, height + 14, "256 KiB", "end")]
    head = ["", "address", "bytes", "share", "holds"]
    return framed(picture(width, height + 18, parts), table("<>>><", head, rows))
