import os
import shutil
from pathlib import Path

import pytest
from synth import Processor, ppc, spu

ROOT = Path(__file__).parents[2]
ENGINES = sorted({"interpreter", Processor().engine})


@pytest.fixture(scope="session", params=ENGINES)
def proc(request):
    return Processor(engine=request.param)


MODES = {engine: {"engine": engine} for engine in ENGINES}
MODES |= {"checked": {"check": True}, "seeded": {"seed": 7}}


@pytest.fixture(scope="session", params=MODES)
def any_proc(request):
    """For programs without a race, which no order of DMA or of workers can change."""
    return Processor(**MODES[request.param])


@pytest.fixture(scope="session", params=[ppc, spu], ids=["ppe", "spu"])
def isa(request):
    return request.param


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    """The CMake build that the tests run against."""
    return Path(os.environ.get("SYNTH_BUILD", ROOT / "build" / "release"))


@pytest.fixture(scope="session")
def gnu():
    """Finds a GNU tool for an instruction set: gnu(spu, "objdump")."""

    def find(isa, tool):
        name = ("spu-elf-" if isa is spu else "powerpc64-linux-gnu-") + tool
        path = shutil.which(name) or shutil.which(name, path=ROOT / "build" / "spu-binutils")
        assert path, f"{name} is missing; scripts/test installs it"
        return path

    return find


def workers(isa, count):
    """The keyword argument that asks for this many."""
    return {"n_spus" if isa is spu else "n_threads": count}
