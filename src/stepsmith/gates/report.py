"""What the gates found."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class GateResult:
    suite: str
    name: str
    passed: bool
    """Always true of a gate that only reports."""
    enforced: bool
    requires: str
    observed: str
    """What was measured, in words."""
    rows: list[str]
    """The first rows at fault, each with what is wrong."""


@dataclass(frozen=True, slots=True)
class GateReport:
    gates: tuple[GateResult, ...]

    @property
    def passed(self) -> bool:
        return all(gate.passed for gate in self.gates)

    @property
    def headline(self) -> str:
        """A gate that only reports has passed nothing, and is not counted."""
        enforced = [gate.passed for gate in self.gates if gate.enforced]
        if all(enforced):
            return f"All {len(enforced)} gates passed"
        return f"{enforced.count(False)} of {len(enforced)} gates failed"

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, "gates": [asdict(gate) for gate in self.gates]}

    def explain(self) -> str:
        """Which gates failed, and on which rows."""
        lines = [f"{self.headline}."]
        for gate in (gate for gate in self.gates if not gate.passed):
            lines.append(f"{gate.suite}/{gate.name}: {gate.requires} Found: {gate.observed}.")
            lines.extend(f"  {row}" for row in gate.rows)
        return "\n".join(lines)
