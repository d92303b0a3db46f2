"""Synthetic BLAST against NCBI's blastp, on 50 queries and 20,000 proteins."""

import gzip
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import best_times, print_table

PROTEINS = Path("/usr/share/doc/mmseqs2/example-data")
OURS = [sys.executable, str(Path(__file__).parents[1] / "examples" / "blast" / "blast.py")]
BLASTP = (
    "blastp -ungapped -comp_based_stats F -seg no -evalue 1e-5 -max_target_seqs 20000 -outfmt 6"
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        for name, part, count in ("QUERY", "QUERY", 50), ("DB", "DB", None), ("DB", "FEW", 1000):
            entries = gzip.decompress((PROTEINS / f"{name}.fasta.gz").read_bytes()).split(b"\n>")
            Path(folder, part).write_bytes(b"\n>".join(entries[:count]))
        run(["makeblastdb", "-in", "DB", "-dbtype", "prot"])
        rows = [["threads", "synth", "blastp", "time against that"]]
        for threads in map(str, sorted({1, len(os.sched_getaffinity(0))})):
            commands = [
                [*OURS, "QUERY", "DB", "--threads", threads],
                [*BLASTP.split(), "-query", "QUERY", "-db", "DB", "-num_threads", threads],
            ]
            ours, theirs = best_times([partial(run, each) for each in commands], 2)
            rows.append([threads, f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"])
        print_table("BLAST, from start to finish", rows)
        print("On the cycle model, for the first 1,000 proteins:", flush=True)
        run([*OURS, "QUERY", "FEW", "--model"])
