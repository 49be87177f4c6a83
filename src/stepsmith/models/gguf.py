"""A model's folder as a GGUF file, by llama.cpp's own converter."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from stepsmith.errors import UserError

SOURCE_VARIABLE = "LLAMA_CPP_DIR"
_SCRIPT = "convert_hf_to_gguf.py"


def find_converter(source: Path | None = None) -> Path:
    """The script in llama.cpp's source, or else on PATH. Neither Debian's build nor conda-forge's has it."""
    folder = source or os.environ.get(SOURCE_VARIABLE)
    script = Path(folder, _SCRIPT) if folder else shutil.which(_SCRIPT)
    if not (script and Path(script).is_file()):
        raise UserError(
            f"a GGUF file needs llama.cpp's {_SCRIPT}, which is not {f'in {folder}' if folder else 'on PATH'}. "
            "Fetch it with `git clone --depth 1 https://github.com/ggml-org/llama.cpp`, "
            f"and set {SOURCE_VARIABLE} to that folder; nothing needs building"
        )
    return Path(script)


def convert(converter: Path, model: Path, file: Path, bf16: bool) -> None:
    done = subprocess.run(
        [sys.executable, converter, model, "--outfile", file, "--outtype", "bf16" if bf16 else "f32"],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"TQDM_DISABLE": "1"},
    )
    if done.returncode:
        raise UserError("llama.cpp's converter failed:\n" + "\n".join(done.stderr.splitlines()[-5:]))
