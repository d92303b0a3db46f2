"""The commands of `synth debug`. Each only parses its words and calls the Debugger."""

import cmd
import sys

import numpy as np

import synth
from synth._records import in_cycles


def number(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise ValueError(f"'{text}' is not an integer") from None


def split_dtype(line: str) -> tuple[list[str], str | None]:
    """A word such as /float32 says how to show lanes."""
    words = line.split()
    dtypes = [word[1:] for word in words if word.startswith("/")]
    return [word for word in words if not word.startswith("/")], dtypes[-1] if dtypes else None


def register(name: str) -> str:
    return name.lower().replace("$", "r").removeprefix("%")


def elements(words: list[str], dtype: str | None) -> np.ndarray:
    kind = np.dtype(dtype or "uint32")
    if kind.kind == "f":
        return np.array([float(word) for word in words], kind)
    return np.array([number(word) for word in words], kind)


class Console(cmd.Cmd):
    """Reads commands from a terminal or a script. `failed` says whether one was refused."""

    def __init__(self, debugger: synth.Debugger) -> None:
        super().__init__()
        self.debugger = debugger
        self.failed = False
        self.use_rawinput = sys.stdin.isatty()
        self.prompt = "(synth) " if self.use_rawinput else ""
        self.intro = repr(debugger)

    def onecmd(self, line: str) -> bool:
        try:
            return super().onecmd("quit" if line == "EOF" else line.partition("#")[0])
        except KeyboardInterrupt:
            print(f"interrupted\n{self.debugger!r}")
        except (OverflowError, TimeoutError, TypeError, ValueError, synth.Fault) as error:
            sys.stdout.flush()
            print(f"synth: {line.strip()}: {error}", file=sys.stderr)
            self.failed = True
        return False

    def emptyline(self) -> bool:
        """At a terminal it repeats the last command."""
        return self.use_rawinput and super().emptyline()

    def default(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        short = {"s": "step", "c": "continue", "b": "break", "r": "registers", "q": "quit"}
        if word.lower() not in short and not hasattr(self, f"do_{word.lower()}"):
            raise ValueError("there is no such command; try help")
        self.cmdqueue.insert(0, f"{short.get(word.lower(), word.lower())} {rest}")

    def words(self, line: str, least: int, most: int | None = None) -> list[str]:
        words = line.split()
        if not least <= len(words) <= (most or max(least, len(words))):
            usage = getattr(self, f"do_{self.parseline(self.lastcmd)[0]}").__doc__
            raise ValueError(f"the form is {usage.partition(':')[0]}")
        return words

    def report(self, stop: synth.Stop) -> None:
        print(stop)
        if stop.reason == "finished":
            print(f"result: {self.debugger.result}")

    def count(self, line: str, usual: int) -> int:
        count = number(self.words(line or str(usual), 1, 1)[0])
        if not 0 <= count < 1 << 31:
            raise ValueError("a count goes from 0 to 2,147,483,647")
        return count

    def do_step(self, line: str) -> None:
        """step [COUNT]: run instructions of the selected worker"""
        self.report(self.debugger.step(self.count(line, 1)))

    def do_continue(self, line: str) -> None:
        """continue: run until a breakpoint, a watchpoint, a fault, a wait or the end"""
        self.report(self.debugger.run())

    def do_break(self, line: str) -> None:
        """break PLACE: stop before an address, a label, or a source line such as :12"""
        print(f"breakpoint {self.debugger.break_at(self.words(line, 1, 1)[0])}")

    def do_watch(self, line: str) -> None:
        """watch REGISTER or watch PLACE [BYTES]: stop once it has changed"""
        place, *size = self.words(line, 1, 2)
        if register(place) in self.debugger.read_registers():
            place = register(place)
        print(f"watchpoint {self.debugger.watch(place, self.count(''.join(size), 16))}")

    def do_delete(self, line: str) -> None:
        """delete NUMBER: remove a breakpoint or a watchpoint"""
        self.debugger.remove(self.count(self.words(line, 1, 1)[0], 0))

    def do_points(self, line: str) -> None:
        """points: list the breakpoints and watchpoints"""
        for point, text in self.debugger.points.items():
            print(f"{point}: {text}")

    def do_registers(self, line: str) -> None:
        """registers [NAME...] [/DTYPE]: show registers; a star marks a lane that has changed"""
        names, dtype = split_dtype(line)
        print(self.debugger.registers(*map(register, names), dtype=dtype), end="")

    def do_memory(self, line: str) -> None:
        """memory PLACE [COUNT] [/DTYPE]: show memory"""
        words, dtype = split_dtype(line)
        place, *count = self.words(" ".join(words), 1, 2)
        print(self.debugger.memory(place, self.count("".join(count), 16), dtype), end="")

    def do_set(self, line: str) -> None:
        """set REGISTER VALUE or set REGISTER WORD WORD WORD WORD: change a register"""
        name, *values = self.words(line, 2, 5)
        old = self.debugger.read_registers().get(register(name))
        if isinstance(old, int | float) and len(values) == 1:
            value = float(values[0]) if isinstance(old, float) else number(values[0])
            self.debugger.write_register(register(name), value)
        else:
            words = [number(value) for value in values]
            self.debugger.write_register(register(name), words * 4 if len(words) == 1 else words)

    def do_write(self, line: str) -> None:
        """write PLACE VALUE... [/DTYPE]: change memory"""
        words, dtype = split_dtype(line)
        place, *values = self.words(" ".join(words), 2)
        self.debugger.write_memory(place, elements(values, dtype))

    def do_list(self, line: str) -> None:
        """list [COUNT]: show the instructions around the pc"""
        print(self.debugger.code(self.count(line, 9)), end="")

    def do_trace(self, line: str) -> None:
        """trace [COUNT]: show the last instructions, with their cycles and results"""
        print(self.debugger.trace(self.count(line, 10)), end="")

    def do_execute(self, line: str) -> None:
        """execute INSTRUCTION: run it as if it stood at the pc"""
        print(self.debugger.execute(line), end="")

    def do_worker(self, line: str) -> None:
        """worker [NUMBER]: select a worker, and show where it is"""
        self.debugger.worker = self.count(line, self.debugger.worker)
        print(f"{self.debugger!r}, after {in_cycles(self.debugger.cycles)}")

    def do_mail(self, line: str) -> None:
        """mail [WORD]: send the SPU a word, or take one that it has sent"""
        if line:
            self.debugger.write_in_mbox(number(line))
        else:
            word = self.debugger.read_out_mbox()
            print("no mail" if word is None else f"{word:#x}")

    def do_signal(self, line: str) -> None:
        """signal 1|2 WORD: write to a signal register"""
        which, word = self.words(line, 2, 2)
        self.debugger.write_signal(self.count(which, 0), number(word))

    def do_quit(self, line: str) -> bool:
        """quit: leave"""
        return True
