"""Say what a measurement was made on."""

import os
import platform
import re
from pathlib import Path

import torch


def hardware() -> str:
    """The processor, the cores in use, and the version of torch."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    cores = f"{torch.get_num_threads()} of {os.cpu_count()} cores"
    return f"{processor}, {cores}, torch {torch.__version__}"
