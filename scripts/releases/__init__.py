"""Checks that what was written against a release still works."""

import io
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASES = ("c077b5e",)  # their commits, oldest first


def unpack(commit: str, folder: Path, *paths: str) -> None:
    """Write these paths of a commit, or all of it, into a folder."""
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise SystemExit(f"git cannot read the release {commit}: {archive.stderr.decode()}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
