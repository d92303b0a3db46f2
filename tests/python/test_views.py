"""Reports and streams as text and as HTML."""

import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
import synth
from synth import Processor, parallel, spu, vec_iter

VIEWS = ["summary", "listing", "pipeline", "timeline", "local_store"]
HOSTILE = '<img src=x onerror="alert(1)">&amp;'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.depth = set(), "", 0
        self.feed(html)
        assert self.depth == 0

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.depth += 1

    def handle_endtag(self, tag):
        self.depth -= 1

    def handle_data(self, data):
        self.text += data


def test_each_view_has_both_forms(isa):
    c = isa.InstructionStream()
    for x in parallel(vec_iter(c, c.array("data", np.float32))):
        x.v = x * x
    report = Processor().profile(c, [np.ones(20_000, np.float32)])
    expected = ["x.v = x * x", "fm" if isa is spu else "vmaddfp", "result under way", "computes"]
    for name, text in zip(VIEWS, [*expected, "buffer" if isa is spu else "no local"], strict=True):
        view = getattr(report, name)()
        assert text in str(view) and text in Page(view._repr_html_()).text
    assert f"{report.cycles:,} cycles" in repr(report)
    assert "svg" in Page(report._repr_html_()).tags
    assert expected[1] in Page(c._repr_html_()).text


def test_users_text_stays_text():
    c = spu.InstructionStream()
    c.local_array(HOSTILE + "\x1b[2J\n", np.int32, 4)[0] = 1  # <script>x</script>
    named = spu.assemble("stop", file=HOSTILE)
    file = synth.elf_executable(spu.assemble("a_label: stop"))
    loaded = synth.load_elf(file.replace(b"a_label", b"<img x>"))
    for stream in (c, loaded, named):
        report = Processor().profile(stream)
        for html in [stream._repr_html_(), *(getattr(report, name)().html for name in VIEWS)]:
            assert not Page(html).tags & {"img", "script"}
    assert HOSTILE in Page(report.summary().html).text
    assert "<img x>:" in Page(loaded._repr_html_()).text
    view = Processor().profile(c).local_store()
    assert HOSTILE in Page(view.html).text and HOSTILE + " [2J" in view.text


def test_a_preview_needs_no_run():
    report = synth.preview(spu.assemble("fa $3,$3,$3\n rdch $4,$ch29\n fa $3,$3,$3\n stop"))
    assert [each.causes["dependency"] for each in report.instructions] == [0, 0, 5, 0]
    assert str(report.listing()).splitlines()[1].split()[:3] == ["0", "even+", "fa"]


def test_unfinished_and_empty_streams(isa):
    c = isa.InstructionStream()
    assert Page(c._repr_html_()).tags
    assert all(getattr(synth.preview(isa.assemble("")), name)().html for name in VIEWS)
    next(iter(synth.syn_iter(c, 3)))
    assert c._repr_html_() is None


def test_a_long_listing_keeps_its_costliest_rows():
    c = spu.assemble(".rept 5000\n lnop\n .endr\n dfa $3,$3,$3\n stop")
    text = Page(c._repr_html_()).text
    assert "dfa" in text and "3,502 cheaper instructions" in text


@pytest.mark.parametrize("options", [[], ["--schedule"], ["--spus", "2", "--view", "timeline"]])
def test_the_time_command(tmp_path, options):
    (tmp_path / "a.s").write_text("top: ai $3,$3,-1\r\n brnz $3,top\r\n stop\r\n")
    command = [sys.executable, "-m", "synth", "time", "--isa", "spu", *options, "a.s", "100"]
    text = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    assert ("SPU 1" in text) == ("--spus" in options)
    assert ("branch miss 1,782" in text) == (options == [])
    assert ("hbrr" in text) == ("--schedule" in options)
