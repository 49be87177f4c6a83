"""What the gates found, as data and as Data Docs that open without a network.

Great Expectations' pages load styles and scripts from several hosts, and its index is blank without them.
So its result pages get a style sheet of their own, under an index of the gates.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment

from stepsmith.tables import replacing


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


_OUTSIDE = re.compile(
    r"<(script|style|nav|footer)\b.*?</\1>|<a\b[^>]*data-toggle.*?</a>|</?(?:link|img|a)\b[^>]*>", re.DOTALL
)
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .4rem .6rem; border-bottom: 1px solid #ddd }
.wide { overflow-x: auto }
li, td td { overflow-wrap: anywhere }
.failed { color: #b00020; font-weight: bold } .passed { color: #1b6e2d } .reported { color: #666 }
.fa-check-circle::before { content: "✓"; color: #1b6e2d } .fa-times::before { content: "✗"; color: #b00020 }
.col-lg-2, #section-1 .collapse { display: none }
</style>"""
_STOPPED = "This run stopped"
_TEMPLATES = Environment(autoescape=True, trim_blocks=True)
_INDEX = _TEMPLATES.from_string("""<!DOCTYPE html>
<html lang="en"><head><title>Gates</title>{{ head | safe }}</head><body>
<h1>{{ headline }}</h1>
<p>Each gate links to the Great Expectations result of its suite.</p>
{% for enforced, members in results | groupby("1.enforced") | reverse %}
{% if not enforced %}<h2>Only measured</h2><p>These cannot fail.</p>{% endif %}
<div class="wide"><table><tr><th>Status<th>Gate<th>{{ "Requires" if enforced else "About" }}<th>Found</tr>
{% for page, gate in members | sort(attribute="1.passed") %}
{% set status = "reported" if not enforced else "passed" if gate.passed else "failed" %}
<tr><td class="{{ status }}">{{ status }}<td><a href="{{ page }}.html">{{ gate.suite }}/{{ gate.name }}</a>
<td>{{ gate.requires }}<td>{{ gate.observed }}
{% if gate.rows %}
<details {{ "" if gate.passed else "open" }}><summary>First rows</summary>
<ul>{% for row in gate.rows %}<li>{{ row }}{% endfor %}</ul></details>
{% endif %}
{% endfor %}
</table></div>
{% endfor %}
</body></html>
""")
_NOTICE = _TEMPLATES.from_string("""<!DOCTYPE html>
<html lang="en"><head><title>{{ stopped }}</title>{{ head | safe }}</head><body>
<h1>{{ stopped }}: {{ gate_report.headline }}, so nothing was trained.</h1>
{% for gate in gate_report.gates if not gate.passed %}
<p><span class="failed">{{ gate.suite }}/{{ gate.name }}</span> {{ gate.requires }} Found: {{ gate.observed }}.</p>
{% endfor %}
<p>The <a href="gates/index.html">Data Docs</a> name the rows at fault. Any student, evaluations and
<code>metrics.json</code> in this workspace are an earlier run's, whose report is in MLflow.</p>
</body></html>
""")


def _with_finding(page: str, gate: GateResult) -> str:
    """Great Expectations observes only how much of a column is null or in range, which tells a reader nothing."""
    cell = rf'(<h5[^>]*>\s*{gate.name}\s*</h5>.*?-block-2-cell-1-3"[^>]*>).*?(?=</td>)'
    return re.sub(cell, lambda match: match[1] + html.escape(gate.observed), page, count=1, flags=re.DOTALL)


def write_pages(site: Path, results: Sequence[tuple[str, GateResult]], docs: Path) -> None:
    """Write into `docs` an index of `results`, and the page in `site` of the checkpoint that each names."""
    docs.mkdir(parents=True, exist_ok=True)
    for name in dict(results):
        (page,) = (site / "validations" / name).rglob("*.html")
        text = _OUTSIDE.sub("", page.read_text(encoding="utf-8")).replace("<head>", f"<head>{_HEAD}", 1)
        text = re.sub(r"(?:Sampled )?Unexpected Values?(?=\s*</th>)", "First rows", text)
        for gate in (gate for shown_on, gate in results if shown_on == name):
            text = _with_finding(text, gate)
        text = text.replace("<body>", '<body><a href="index.html">All gates</a>', 1)
        (docs / f"{name}.html").write_text(text, encoding="utf-8")
    headline = GateReport(tuple(gate for _, gate in results)).headline
    (docs / "index.html").write_text(_INDEX.render(head=_HEAD, headline=headline, results=results), encoding="utf-8")


def supersede_report(gate_report: GateReport, report: Path) -> None:
    """An earlier run's report says that the gates passed. A failure takes its place, until they pass again."""
    if not gate_report.passed:
        with replacing(report) as scratch:
            scratch.write_text(_NOTICE.render(head=_HEAD, stopped=_STOPPED, gate_report=gate_report), encoding="utf-8")
    elif report.is_file() and f"<title>{_STOPPED}</title>".encode() in report.read_bytes():
        report.unlink()
