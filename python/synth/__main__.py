"""The synth command: assemble, disassemble and run Cell programs."""

import argparse
import sys
from pathlib import Path

import synth

ISAS = {"ppc": synth.ppc, "spu": synth.spu}


def read(options: argparse.Namespace) -> synth.Stream:
    """The program in an ELF file, or else in assembler source."""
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


def integer(text: str) -> int:
    return int(text, 0)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="synth", description=__doc__)
    commands = top.add_subparsers(required=True, metavar="command")

    def add(name: str, action: object, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        command.add_argument("file", type=Path, help="an ELF executable, or assembler source")
        command.add_argument("--isa", choices=ISAS, help="the instruction set of source")
        return command

    command = add("as", assemble, "write an ELF executable")
    command.add_argument("-o", "--output", type=Path, default=Path("a.out"))
    command.add_argument("--object", metavar="NAME", help="write a ppc64 object with this function")
    add("dis", disassemble, "print a listing")
    command = add("run", run, "run a program, and exit with its status")
    command.add_argument("arguments", nargs="*", type=integer, help="integers for the program")
    command.add_argument("--entry", metavar="SYMBOL", help="start at this function")
    command.add_argument("--engine", choices=["jit", "interpreter"])
    command.add_argument("--model", choices=["cell", "powerxcell8i"], default="cell")
    command.add_argument("--timeout", type=float, metavar="SECONDS")
    return top


def main() -> int:
    options = parser().parse_args()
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
