"""Data Docs that open without a network.

Great Expectations' pages load styles and scripts from several hosts, and its index is blank without them.
So its result pages get a style sheet of their own, under an index of the gates.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment

from stepsmith.gates.verdict import Outcome

_OUTSIDE = re.compile(
    r"<(script|style|nav|footer)\b.*?</\1>|<a\b[^>]*data-toggle.*?</a>|</?(?:link|img|a)\b[^>]*>", re.DOTALL
)
_HEAD = """<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .4rem .6rem; border-bottom: 1px solid #ddd }
li, td td { overflow-wrap: anywhere }
.failed { color: #b00020; font-weight: bold } .passed { color: #1b6e2d } .reported { color: #666 }
.fa-check-circle::before { content: "✓"; color: #1b6e2d } .fa-times::before { content: "✗"; color: #b00020 }
.col-lg-2, #section-1 .collapse { display: none }
</style>"""
_INDEX = Environment(autoescape=True, trim_blocks=True).from_string("""<!DOCTYPE html>
<html lang="en"><head><title>Gates</title>{{ head | safe }}</head><body>
{% set failed = outcomes | map("last") | rejectattr("passed") | list | length %}
<h1>{{ "%d of %d gates failed" % (failed, outcomes | length) if failed else "All gates passed" }}</h1>
<p>Each gate links to the Great Expectations result of its suite.</p>
<table><tr><th>Status<th>Gate<th>Requires<th>Found</tr>
{% for page, gate in outcomes | sort(attribute="1.passed") %}
{% set status = "reported" if not gate.enforced else "passed" if gate.passed else "failed" %}
<tr><td class="{{ status }}">{{ status }}<td><a href="{{ page }}.html">{{ gate.suite }}/{{ gate.name }}</a>
<td>{{ gate.requires }}<td>{{ gate.observed }}
{% if gate.rows %}
<details {{ "" if gate.passed else "open" }}><summary>First rows</summary>
<ul>{% for row in gate.rows %}<li>{{ row }}{% endfor %}</ul></details>
{% endif %}
{% endfor %}
</table></body></html>
""")


def write_pages(site: Path, outcomes: Sequence[tuple[str, Outcome]], docs: Path) -> None:
    """Write into `docs` an index of `outcomes`, and the page in `site` of the checkpoint that each names."""
    docs.mkdir(parents=True, exist_ok=True)
    for name in dict(outcomes):
        (page,) = (site / "validations" / name).rglob("*.html")
        text = _OUTSIDE.sub("", page.read_text(encoding="utf-8")).replace("<head>", f"<head>{_HEAD}", 1)
        text = text.replace("<body>", '<body><a href="index.html">All gates</a>', 1)
        (docs / f"{name}.html").write_text(text, encoding="utf-8")
    (docs / "index.html").write_text(_INDEX.render(head=_HEAD, outcomes=outcomes), encoding="utf-8")
