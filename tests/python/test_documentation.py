import ast
import inspect
import re
import subprocess
import sys

import synth
from synth import ppc, spu, vmx


def members(owner):
    return {name: each for name, each in vars(owner).items() if not name.startswith("_")}


def prose(thing):
    """pybind11 puts a signature before each docstring."""
    lines = (thing.__doc__ or "").splitlines()
    return [line for line in lines if line.strip() and not re.match(r"(\d+\. )?\w*\(.*\)", line)]


CLASSES = [each for each in members(synth._core).values() if inspect.isclass(each)]


def test_every_public_name_has_a_docstring():
    named = {name: getattr(synth, name) for name in synth.__all__}
    for module in ppc, spu, vmx:
        named |= {f"{module.__name__}.{n}": x for n, x in members(module).items() if callable(x)}
    for owner in [*CLASSES, synth.Report]:
        named[owner.__name__] = owner
        named |= {f"{owner.__name__}.{name}": getattr(owner, name) for name in members(owner)}
    assert [name for name, each in named.items() if not prose(each)] == []


def stubbed(node):
    """The names that a module or a class declares."""
    names = {}
    for each in node.body:
        targets = each.targets if isinstance(each, ast.Assign) else [getattr(each, "target", each)]
        names |= {getattr(x, "name", None) or getattr(x, "id", None): each for x in targets}
    return names


def test_every_compiled_name_has_a_stub(root):
    stubs = stubbed(ast.parse((root / "python" / "synth" / "_core.pyi").read_text()))
    missing = [name for name in members(synth._core) if name not in stubs]
    for name, owner in members(synth._core).items():
        if owner in CLASSES and name in stubs:
            missing += [f"{name}.{x}" for x in members(owner) if x not in stubbed(stubs[name])]
    assert missing == []


def test_every_public_header_says_what_it_is_for(root):
    headers = [each for each in (root / "include").rglob("*") if each.is_file()]
    assert [each.name for each in headers if not each.read_text().startswith("// ")] == []


def pages(root):
    return [*root.glob("*.md"), *root.glob("docs/*.md")]


def anchors(page):
    """The names that GitHub gives to its headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere(root):
    for page in pages(root):
        for file, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def blocks(page, language):
    return [part.split("```")[0] for part in page.read_text().split(f"```{language}\n")[1:]]


def test_python_blocks_of_the_manual(root):
    """The blocks of one page run in one namespace, and their asserts must hold."""
    for page in pages(root):
        subprocess.run([sys.executable, "-c", "\n".join(blocks(page, "python"))], check=True)


def test_cpp_blocks_of_the_manual(root, build, tmp_path):
    """Each block that is a whole program must exit with 0."""
    programs = [each for page in pages(root) for each in blocks(page, "cpp") if "int main(" in each]
    assert programs
    source, executable = tmp_path / "main.cpp", tmp_path / "main"
    compiler = ["c++", "-std=c++20", "-I", root / "include"]
    libraries = [build / "src" / "libsynth.a", "-lfmt", "-lisl", "-pthread"]
    for program in programs:
        source.write_text(program)
        subprocess.run([*compiler, source, *libraries, "-o", executable], check=True)
        subprocess.run([executable], check=True)
