"""What a series of runs ends in."""

from dataclasses import dataclass
from pathlib import Path

from stepsmith.evaluation.comparison import as_text
from stepsmith.tables import write_json

Rows = list[dict[str, str]]
FINDINGS_FILE = "findings.json"


@dataclass(frozen=True)
class Findings:
    folder: Path
    tables: dict[str, Rows]
    conclusion: str
    complete: bool = True
    """Whether every run of the series finished."""
    mlflow: str = ""
    """How to see the runs there."""

    def write(self) -> None:
        write_json(self.folder / FINDINGS_FILE, {"verdict": self.conclusion, "tables": self.tables})

    def __str__(self) -> str:
        tables = [f"{title}\n{as_text(rows)}" for title, rows in self.tables.items()]
        places = f"Saved in {self.folder / FINDINGS_FILE}" + f"\nMLflow: {self.mlflow}" * bool(self.mlflow)
        return "\n\n".join(["", *tables, self.conclusion, places])
