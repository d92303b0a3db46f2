import gzip
import importlib
import itertools
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from synth import Processor

PROTEINS = Path("/usr/share/doc/mmseqs2/example-data")
# NCBI's own copy of the matrix, which comes with blastp
HEADING, *ROWS = (
    x.split() for x in Path("/usr/share/ncbi/data/BLOSUM62").read_text().splitlines()[1:]
)
SCORES = {(row[0], x): int(n) for row in ROWS for x, n in zip(HEADING, row[1:], strict=True)}


@pytest.fixture(scope="module")
def blast(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(root / "examples" / "blast")
        return importlib.import_module("blast")


def read(name, count=None):
    entries = gzip.decompress((PROTEINS / name).read_bytes()).decode()[1:].split("\n>")
    return {each.split()[0]: "".join(each.splitlines()[1:]) for each in entries[:count]}


def write(path, sequences):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in sequences.items()))
    return path


def best_scores(lines, sequences):
    """Scores each line again, from its coordinates."""
    best = {}
    for query, subject, identity, *numbers, _, _ in map(str.split, lines):
        length, mismatches, gaps, *ends = map(int, numbers)
        parts = sequences[query][ends[0] - 1 : ends[1]], sequences[subject][ends[2] - 1 : ends[3]]
        same = sum(x == y for x, y in zip(*parts, strict=True))
        assert (length, mismatches, gaps) == (len(parts[0]), length - same, 0)
        assert float(identity) == pytest.approx(100 * same / length, abs=1e-3)
        score = sum(
            SCORES[pair] for pair in zip(*(x.replace("U", "C") for x in parts), strict=True)
        )
        best[query, subject] = max(best.get((query, subject), 0), score)
    return best


def test_against_blastp(blast, tmp_path):
    queries, database = read("QUERY.fasta.gz", 50), read("DB.fasta.gz")
    files = write(tmp_path / "queries", queries), write(tmp_path / "database", database)
    subprocess.run(["makeblastdb", "-in", files[1], "-dbtype", "prot"], check=True)
    command = ["blastp", "-query", files[0], "-db", files[1], "-ungapped", "-comp_based_stats", "F"]
    command += ["-seg", "no", "-max_target_seqs", "20000", "-outfmt", "6", "-evalue"]
    sure, likely = (
        best_scores(
            subprocess.check_output([*command, e], text=True).splitlines(), queries | database
        )
        for e in ("1e-5", "1e-3")
    )
    lines = list(blast.search(files[0], PROTEINS / "DB.fasta.gz", blast.Engine()))
    ours = best_scores(lines, queries | database)
    assert sum(ours.get(pair, 0) >= score for pair, score in sure.items()) >= 0.99 * len(sure) > 999
    assert len(ours.keys() & likely.keys()) >= 0.95 * len(ours)
    for query, subject, *_, bits in (
        next(g).split() for _, g in itertools.groupby(lines, lambda x: x.split()[:2])
    ):
        own = blast.Statistics(blast.Sequences([], [], queries[query].encode()).codes())
        assert float(bits) == pytest.approx(own.bits(ours[query, subject]), abs=0.051)


def random_protein(seed, length):
    return "".join(np.random.default_rng(seed).choice(list("ARNDCQEGHILKMFPSTWYV"), length))


def found(blast, tmp_path, queries, database):
    files = write(tmp_path / "queries", queries), write(tmp_path / "database", database)
    return [line.split() for line in blast.search(*files, blast.Engine())]


def test_a_long_query_matches_across_windows(blast, tmp_path, monkeypatch):
    monkeypatch.setattr(blast, "Processor", lambda threads: Processor(check=True))
    query = random_protein(0, 5000)
    database = {"other": random_protein(1, 3000), "whole": "PPPP" + query, "end": query[-60:]}
    lines = found(blast, tmp_path, {"query": query, "tiny": "AW", "empty": ""}, database)
    assert [[line[1], *line[6:10]] for line in lines] == [
        ["whole", "1", "5000", "5", "5004"],
        ["end", "4941", "5000", "1", "60"],
    ]


def test_a_short_peptide_among_long_queries(blast, tmp_path):
    database = {f"s{i}": random_protein(i + 9, 1000) for i in range(2000)}
    queries = {"long": random_protein(7, 900), "peptide": database["s5"][500:518]}
    lines = found(blast, tmp_path, queries, database)
    assert [[*line[:2], *line[6:10]] for line in lines] == [
        ["peptide", "s5", "1", "18", "501", "518"]
    ]


def test_each_diagonal_of_a_long_repeat_is_found_once(blast, tmp_path):
    lines = found(blast, tmp_path, {"query": "Q" * 1200}, {"subject": "Q" * 1500})
    diagonals = sorted(int(line[8]) - int(line[6]) for line in lines)
    assert diagonals == list(range(diagonals[0], diagonals[-1] + 1))
    assert diagonals[0] < -1150 and diagonals[-1] > 1450


def test_more_segments_than_there_is_room_for(blast, tmp_path):
    lines = found(blast, tmp_path, {"query": "W" * 30}, {f"s{i}": "W" * 30 for i in range(400)})
    assert len(lines) > 8 * 1024
    assert sum(line[3] == "30" for line in lines) == 400


def test_files_as_people_have_them(blast, tmp_path):
    text = random_protein(2, 70) + "XBZU*" + random_protein(3, 70)
    [clean] = found(blast, tmp_path, {"q": text}, {"s": text})
    assert clean[3] == "145"
    wrapped = "\r\n".join(text[i : i + 60].lower() + " " for i in range(0, 145, 60))
    for name, path in ("q", tmp_path / "q.fa.gz"), ("s", tmp_path / "s.FA.GZ"):
        path.write_bytes(gzip.compress(f"\ufeff\r\n>{name} a protein\r\n\r\n{wrapped}".encode()))
    [line] = blast.search(tmp_path / "q.fa.gz", tmp_path / "s.FA.GZ", blast.Engine())
    assert line.split() == clean


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("bad", b"ACD\n", "bad:1: a sequence must begin with a '>' line"),
        ("bad", b">a\nACD\nAC-1\n", "bad:3: '-' is not an amino acid"),
        ("bad", b">a\nACD\n>\nACD", "bad:3: the sequence has no name"),
        ("bad", b"", "bad:1: the file has no sequence"),
        ("bad.gz", gzip.compress(b">a\nACD\n", mtime=0)[:-9], "the compressed file is damaged"),
    ],
    ids=range(5),
)
def test_a_malformed_file(root, tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    command = [sys.executable, root / "examples" / "blast" / "blast.py", name, name]
    outcome = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert outcome.returncode == 1
    assert message in outcome.stderr


def test_progress_and_modelled_time(root, tmp_path):
    file = write(tmp_path / "one", {"protein": random_protein(4, 200)})
    command = [sys.executable, root / "examples" / "blast" / "blast.py", file, file]
    outcome = subprocess.run([*command, "--model", "--progress"], capture_output=True, text=True)
    assert outcome.stdout.startswith("protein\tprotein\t100.000\t200\t")
    assert "protein, up to subject 1" in outcome.stderr
    assert "A Cell would take" in outcome.stderr


def test_memory_does_not_grow_with_the_database(blast, tmp_path, monkeypatch):
    monkeypatch.setattr(blast, "DATABASE_PART", 1 << 16)
    query, peaks = write(tmp_path / "query", {"q": random_protein(5, 50)}), []
    for count in 400, 4000:
        database = write(
            tmp_path / "database", {i: random_protein(i + 9, 1000) for i in range(count)}
        )
        tracemalloc.start()
        assert list(blast.search(query, database, blast.Engine())) == []
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000
