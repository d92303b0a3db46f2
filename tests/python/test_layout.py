import re


def test_includes_point_one_way(root):
    listing = re.search(r"set\(stages ([^)]*)\)", (root / "src" / "CMakeLists.txt").read_text())
    stages = listing[1].split()
    backwards = []
    for position, stage in enumerate(stages):
        for path in (root / "src" / stage).rglob("*.?pp"):
            for folder in re.findall(r'#include "(\w+)/', path.read_text()):
                if folder != "synth" and stages.index(folder) > position:
                    backwards.append((path.name, folder))
    assert backwards == []


def test_engines_know_nothing_of_kernels(root):
    for stage in ["machine", "semantics", "interp", "jit"]:
        for path in (root / "src" / stage).rglob("*.?pp"):
            assert not re.search(
                r'#include "(synth/)?(kernel|transform|codegen)/', path.read_text()
            )


def test_public_headers_hide_the_dependencies(root):
    for path in (root / "include").rglob("*.hpp"):
        assert not re.search(r"#include <(asmjit|fmt)", path.read_text()), path
