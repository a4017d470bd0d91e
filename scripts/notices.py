"""Writes the licences of all that a crate's binaries contain into a folder: notices.py FOLDER CRATE."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
CXX_NOTICE = """GCC's C++ library, which is linked in where the building system has it as an archive
Licence: GPL-3.0-or-later WITH GCC-exception-3.1
Source: https://gcc.gnu.org
"""
Z3_NOTICE = """The Z3 Theorem Prover, which Kerf loads for proofs
Source: https://github.com/Z3Prover/z3
Copyright (c) Microsoft Corporation
Licence: MIT, whose text is that of the crate z3-sys in rust-crates.txt
"""


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def linked_crates(root: str) -> list[dict[str, Any]]:
    """The crates from outside the workspace that are compiled into the binaries."""
    tree = ["cargo", "tree", "--locked", "-p", root, "--edges=normal,no-proc-macro"]
    linked = {tuple(line.split()[:2]) for line in output(*tree, "--prefix=none").splitlines()}
    host = output("rustc", "--print=host-tuple")
    metadata = ["cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={host}"]
    crates = json.loads(output(*metadata))["packages"]
    return [c for c in crates if c["source"] and (c["name"], f"v{c['version']}") in linked]


def crate_notice(crate: dict[str, Any]) -> str:
    lines = [f"{crate['name']} {crate['version']}", f"Licence: {crate['license']}"]
    lines += [f"Author: {author}" for author in crate["authors"]]
    if crate["repository"]:
        lines.append(f"Source: {crate['repository']}")
    # A crate that wraps a C library keeps that one's licence in a folder.
    root = Path(crate["manifest_path"]).parent
    for path in sorted([*root.glob("*"), *root.glob("*/*")]):
        if path.is_file() and LICENCE_FILE.match(path.name):
            lines += ["", f"--- {path.relative_to(root)}", path.read_text(errors="replace")]
    return "\n".join(lines)


def llvm_notice() -> str:
    version = output(".mlir/bin/llvm-config", "--version")
    parts = [f"LLVM and MLIR {version}\nSource: https://github.com/llvm/llvm-project"]
    # LLVM's licence is Kerf's. Debian also lists the parts of LLVM that have another.
    files = [Path("LICENSE"), Path("/usr/share/doc/llvm-22/copyright")]
    return "\n\n".join(parts + [path.read_text() for path in files if path.exists()])


def main(folder: Path, root: str) -> None:
    folder.mkdir(parents=True)
    (folder / "llvm.txt").write_text(llvm_notice())
    (folder / "libstdc++.txt").write_text(CXX_NOTICE)
    (folder / "z3.txt").write_text(Z3_NOTICE)
    # The wheel carries a copy of this library.
    if (zstd := Path("/usr/share/doc/libzstd1/copyright")).exists():
        shutil.copy(zstd, folder / "zstd.txt")
    rule = f"\n\n{'=' * 100}\n"
    (folder / "rust-crates.txt").write_text(
        rule.join(map(crate_notice, linked_crates(root))) + "\n"
    )
    library = Path(output("rustc", "--print=sysroot"), "share/doc/rust/COPYRIGHT-library.html")
    if library.exists():
        shutil.copy(library, folder / "rust-standard-library.html")
    else:
        notice = "Rust's standard library\nLicence: MIT OR Apache-2.0\n"
        (folder / "rust-standard-library.txt").write_text(notice)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
