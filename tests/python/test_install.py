"""The three ways to install synth, each tried outside the checkout."""

import os
import subprocess
import sys

import pytest
from test_examples import EXPECTED, output

CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd):
    # Sources are unpacked below `cwd`, where a compiler cache knows them by their relative names.
    folders = {"TMPDIR": str(cwd), "CCACHE_BASEDIR": str(cwd)}
    subprocess.run(command, check=True, cwd=cwd, env=CLEAN | folders)


def check_python_install(requirement, root, folder):
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    python = folder / "env" / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", requirement, cwd=folder)
    assert list(folder.glob("env/lib/*/site-packages/synth/_core.pyi"))
    for name, expected in EXPECTED.items():
        script = root / "examples" / "python" / f"{name}.py"
        assert output(python, script, cwd=folder, env=CLEAN) == expected


@pytest.mark.install
def test_wheel_built_from_the_source_archive(root, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, root, cwd=tmp_path)
    (wheel,) = tmp_path.glob("synth_cell-*.whl")
    check_python_install(wheel, root, tmp_path)


@pytest.mark.install
def test_git_url(root, tmp_path):
    check_python_install(f"git+file://{root}", root, tmp_path)


@pytest.mark.install
def test_cmake_package(root, build, tmp_path):
    run("cmake", "--install", build, "--prefix", "prefix", cwd=tmp_path)
    run("cp", "-r", root / "examples", "project", cwd=tmp_path)
    run("cmake", "-Sproject", "-Bout", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", cwd=tmp_path)
    run("cmake", "--build", "out", "--parallel", "2", cwd=tmp_path)
    for name, expected in EXPECTED.items():
        assert output(tmp_path / "out" / name) == expected
