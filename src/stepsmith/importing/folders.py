"""Which files of a folder hold which split, judged by their names alone."""

import re
from pathlib import Path

from stepsmith.errors import UserError
from stepsmith.records import Split

# Of two files that differ only in their extension, the earlier kind is read.
_TEXT_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".tab")
SUFFIXES = (".parquet", *_TEXT_SUFFIXES, *(f"{suffix}.gz" for suffix in _TEXT_SUFFIXES), ".xlsx")
FORMATS = f".parquet, .xlsx, {', '.join(_TEXT_SUFFIXES)} (text may be packed as .gz)"
SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def suffix_of(file: Path) -> str:
    """`.jsonl`, or `.jsonl.gz`."""
    return "".join(file.suffixes[-2 if file.suffix.lower() == ".gz" else -1 :]).lower()


def stem_of(file: Path) -> str:
    return file.name[: len(file.name) - len(suffix_of(file))]


def split_in(name: str) -> Split | None:
    """The split that a name such as `ARC-Challenge-Dev` or `train-00000-of-00002` mentions last."""
    words = re.findall("[a-z]+", name.lower())
    return next((SPLIT_WORDS[word] for word in reversed(words) if word in SPLIT_WORDS), None)


def data_files(folder: Path) -> list[Path]:
    """The tables in and below `folder`, without hidden files and the lock files of office programs."""
    return sorted(
        file
        for file in folder.rglob("*")
        if suffix_of(file) in SUFFIXES
        and file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    )


def split_files(folder: Path, subset: str | None, usual_subsets: list[str]) -> list[tuple[Split | None, Path]]:
    """The files named after a split, or all files if none is."""
    files = data_files(folder)
    wanted = {subset} if subset else set(usual_subsets)
    inside = [file for file in files if wanted.intersection([*file.relative_to(folder).parts, stem_of(file)])]
    if subset or inside:
        files = inside
    if not files:
        raise UserError(f"{folder / (subset or '')}: no file here ends in {FORMATS}")
    found = [(split_in(str(file.relative_to(folder).with_suffix(""))), file) for file in files]
    named = [(split, file) for split, file in found if split] or found
    return [
        (split, file)
        for split, file in named
        if not any(split == its_split and _is_variant(file, other) for its_split, other in named)
    ]


def _is_variant(file: Path, original: Path) -> bool:
    """Whether `file` is another edition, as train_socratic.jsonl and train.csv are of train.jsonl."""
    stem, its_stem = stem_of(file), stem_of(original)
    if not stem.startswith(its_stem) or file.parent != original.parent:
        return False
    if stem == its_stem:
        return SUFFIXES.index(suffix_of(file)) > SUFFIXES.index(suffix_of(original))
    return re.match(r"[._ -]+[^\W\d]", stem.removeprefix(its_stem)) is not None
