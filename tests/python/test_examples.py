import runpy
import subprocess
import sys

import nbclient
import nbformat
import numpy as np
import pytest
from synth import Processor

IN_NOTEBOOK = {
    "answer": "42\n",
    "add_reduce": "49999995000000\n",
    "zipped_vmadd": "2001 1002001\n",
    "spu_squares": f"4 {sum((i % 1000) ** 2 for i in range(1_000_003))}\n",
    "mailbox_echo": "0xDEADBEAF\n0x88CAFE\n",
}


CONCURRENT = {
    "signal_ring": 100 * sum(range(1, 7)),
    "spu_pipeline": sum(2 * (i * i + 1) for i in range(2048)),
    "list_gather": sum(i * (i // 8 * 37 % 1000 * 8 + i % 8) for i in range(2048)),
}
EXPECTED = IN_NOTEBOOK | {name: f"{value}\n" for name, value in CONCURRENT.items()}


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.mark.parametrize("name", EXPECTED)
def test_example_in_both_languages(name, proc, root, build):
    script = root / "examples" / "python" / f"{name}.py"
    assert output(sys.executable, script, proc.engine) == EXPECTED[name]
    assert output(build / "examples" / name, proc.engine) == EXPECTED[name]


@pytest.mark.parametrize("name", CONCURRENT)
def test_a_thousand_schedules_agree(name, proc, root):
    run = runpy.run_path(root / "examples" / "python" / f"{name}.py")["run"]
    results = {run(Processor(proc.engine, seed=s, check=s % 10 == 0)) for s in range(1000)}
    assert results | {run(Processor(proc.engine, check=True))} == {CONCURRENT[name]}


def test_every_example_has_an_expected_output(root):
    assert {path.stem for path in root.glob("examples/python/*.py")} == set(EXPECTED)
    assert {path.stem for path in root.glob("examples/*/*.cpp")} == set(EXPECTED)


def test_tanimoto(root):
    assert output(sys.executable, root / "examples" / "applications" / "tanimoto.py") == "77 1234\n"


def test_lyapunov(root, tmp_path):
    script = root / "examples" / "applications" / "lyapunov.py"
    output(sys.executable, script, tmp_path / "fractal.png")
    assert (tmp_path / "fractal.png").read_bytes().startswith(b"\x89PNG")
    # With both rates equal and below 3, x settles where the map's slope is 2 - rate.
    diagonal = runpy.run_path(script)["exponents"]("AB", 150).diagonal()[:40]
    np.testing.assert_allclose(diagonal, np.log(0.5 + np.arange(40) / 100), atol=0.01)


def test_dask_takes_more_than_a_worker_can_hold(root):
    script = root / "examples" / "applications" / "with_dask.py"
    names = runpy.run_path(script)
    assert 4 * names["LENGTH"] > 2 * names["MEMORY_LIMIT"]
    # Gray codes reorder the numbers below 2**28, so half of all their bits are set.
    assert int(output(sys.executable, script, timeout=200)) == 14 * 2**28


def notebook_outputs(root, name):
    notebook = nbformat.read(root / "examples" / f"{name}.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120).execute()
    return [each for cell in notebook.cells for each in cell.get("outputs", [])]


def test_the_tour(root):
    printed = "".join(each.get("text", "") for each in notebook_outputs(root, "tour"))
    for expected in IN_NOTEBOOK.values():
        assert printed.count(expected) >= 2, "once for each engine"


@pytest.mark.parametrize(
    "name",
    ["first_kernel", "synthesized_loops", "double_buffering", "tuning_an_spu_loop", "triple_loop"],
)
def test_notebooks_with_views(root, name):
    assert sum("text/html" in each.get("data", {}) for each in notebook_outputs(root, name)) >= 2
