"""Python's own jumps act while a kernel is built, so they cannot depend on a staged condition."""

import ast
import functools
import linecache
import textwrap
from collections.abc import Iterator
from types import CodeType, FrameType

from synth._core import SynthesisError

ADVICE = {
    "return": "assign to a variable and write the rest under `with c.else_():`, or call c.ret",
    "break": "call c.break_() in a synthetic loop",
    "continue": "call c.continue_() in a synthetic loop",
}


def _closing_jump(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.With):
        return _closing_jump(statement.body[-1])
    keyword = type(statement).__name__.lower()
    return keyword if keyword in ADVICE else None


def _skipping(tree: ast.AST) -> Iterator[tuple[ast.With, str]]:
    """Each `with` whose end keeps Python from the next statement, or from another trip."""
    for node in ast.walk(tree):
        for field in ("body", "orelse", "finalbody"):
            value = getattr(node, field, None)
            block = value if isinstance(value, list) else []  # a lambda's body is an expression
            repeats = field == "body" and isinstance(node, ast.For | ast.While)
            for statement in block:
                jump = isinstance(statement, ast.With) and _closing_jump(statement)
                if jump and (statement is not block[-1] or (repeats and jump != "continue")):
                    yield statement, jump


@functools.lru_cache(maxsize=256)
def _jumps_by_line(code: CodeType, file: str) -> dict[int, str]:
    before = code.co_firstlineno - 1
    last = max(end or 0 for _, end, _, _ in code.co_positions())
    try:
        tree = ast.parse(textwrap.dedent("".join(linecache.getlines(file)[before:last])))
    except SyntaxError:  # a part of an expression, or a file that has changed
        return {}
    return {
        before + line: jump
        for statement, jump in _skipping(tree)
        for line in range(statement.lineno, (statement.items[-1].context_expr.end_lineno or 0) + 1)
    }


def refuse_jump(frame: FrameType) -> None:
    """For a frame that is leaving a staged branch or loop."""
    file = frame.f_code.co_filename
    if jump := _jumps_by_line(frame.f_code, file).get(frame.f_lineno):
        raise SynthesisError(
            f"{file}:{frame.f_lineno}: this block ends in Python's `{jump}`, which skips the code "
            f"after it whatever the condition; {ADVICE[jump]}"
        )
