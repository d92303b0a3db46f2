"""The synth command: assemble, disassemble, run, time and debug Cell programs."""

import argparse
import sys
from pathlib import Path

import synth
from synth._console import Console
from synth._report import VIEWS

ISAS = {"ppc": synth.ppc, "spu": synth.spu}


def read(options: argparse.Namespace) -> synth.Stream:
    """The program in an ELF file, or else in assembler source."""
    if options.file is None:
        return synth.ppc.assemble("blr") if options.isa == "ppc" else synth.spu.assemble("stop")
    data = options.file.read_bytes()
    if data.startswith(b"\x7fELF"):
        try:
            return synth.load_elf(data, getattr(options, "entry", None))
        except ValueError as error:
            raise ValueError(f"{options.file}: {error}") from None
    if options.isa is None:
        raise ValueError(f"{options.file} is not an ELF file; for source, give --isa")
    if getattr(options, "entry", None):
        raise ValueError("--entry needs an ELF file; source starts at its first word")
    c: synth.Stream = ISAS[options.isa].assemble(data, file=ascii(str(options.file))[1:-1])
    return c


def assemble(options: argparse.Namespace) -> int:
    c = read(options)
    if options.output.exists() and options.output.samefile(options.file):
        raise ValueError(f"{options.output} is the input too")
    file = synth.elf_object(c, options.object) if options.object else synth.elf_executable(c)
    options.output.write_bytes(file)
    return 0


def disassemble(options: argparse.Namespace) -> int:
    sys.stdout.write(read(options).listing())
    return 0


def run(options: argparse.Namespace) -> int:
    c = read(options)
    if isinstance(c, synth.spu.InstructionStream) and not options.entry:
        c = synth.load_elf(synth.elf_executable(c))  # so that source has an exit status too
    proc = synth.Processor(engine=options.engine, model=options.model)
    result = int(proc.execute(c, params=options.arguments, timeout=options.timeout))
    if 0 <= result < 256:
        return result
    print(f"synth: the program ended with {result} ({result:#x})", file=sys.stderr)
    return 255


def time(options: argparse.Namespace) -> int:
    c = synth.schedule(read(options)) if options.schedule else read(options)
    report = synth.Processor(model=options.model).profile(
        c, options.arguments, n_spus=options.spus, timeout=options.timeout
    )
    print(*(getattr(report, view)() for view in options.view or VIEWS), sep="\n\n")
    return 0


def debug(options: argparse.Namespace) -> int:
    debugger = synth.Processor(model=options.model).debug(
        read(options), options.arguments, n_spus=options.spus, timeout=options.timeout
    )
    console = Console(debugger)
    console.cmdloop()
    return int(console.failed and not console.use_rawinput)


def integer(text: str) -> int:
    return int(text, 0)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="synth", description=__doc__)
    commands = top.add_subparsers(required=True, metavar="command")

    def add(name: str, action: object, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action, command=command)
        command.add_argument(
            "file",
            type=Path,
            nargs="?" if action is debug else None,
            help="an ELF executable, or assembler source",
        )
        command.add_argument("--isa", choices=ISAS, help="the instruction set of source")
        if action in (run, time, debug):
            command.add_argument("arguments", nargs="*", type=integer, help="integers to pass")
            command.add_argument("--entry", metavar="SYMBOL", help="start at this function")
            command.add_argument("--model", choices=["cell", "powerxcell8i"], default="cell")
            command.add_argument("--timeout", type=float, metavar="SECONDS")
        if action in (time, debug):
            command.add_argument("--spus", type=int, metavar="COUNT", help="run on this many")
        return command

    command = add("as", assemble, "write an ELF executable")
    command.add_argument("-o", "--output", type=Path, default=Path("a.out"))
    command.add_argument("--object", metavar="NAME", help="write a ppc64 object with this function")
    add("dis", disassemble, "print a listing")
    command = add("run", run, "run a program, and exit with its status")
    command.add_argument("--engine", choices=["jit", "interpreter"])
    command = add("time", time, "run a program on the cycle model, and print where the cycles go")
    command.add_argument("--view", choices=VIEWS, action="append", help="by default, all")
    command.add_argument("--schedule", action="store_true", help="optimise SPU source first")
    add("debug", debug, "run a program by commands from standard input")
    return top


def main() -> int:
    # Only a command's own parser lets options stand between the file and its arguments.
    options = parser().parse_known_args()[0].command.parse_intermixed_args(sys.argv[2:])
    try:
        return int(options.action(options))
    except BrokenPipeError:
        return 141
    except KeyboardInterrupt:
        return 130
    except (OSError, TypeError, ValueError, synth.Fault) as error:
        print(f"synth: {error}", file=sys.stderr)
        return 125


if __name__ == "__main__":
    sys.exit(main())
