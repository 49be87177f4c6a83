"""reports/index.html: one page that needs no network, in which models' text stays text."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from stepsmith.reporting import figures, method, mistakes, summary
from stepsmith.reporting.cases import Shelf, passages, shelves
from stepsmith.reporting.conclusion import cautions, conclusion
from stepsmith.reporting.costs import Costs, stage_rows, teacher_rows
from stepsmith.reporting.outcome import Metrics, Outcome
from stepsmith.tables import replacing
from stepsmith.tasks.task import span


def _menus(found: list[Shelf]) -> dict[str, list[str]]:
    menus: dict[str, set[str]] = {}
    for shelf in found:
        for case in shelf.cases:
            for label, value in case.labels.items():
                menus.setdefault(label, set()).add(value)
    return {label: sorted(values, key=lambda v: v.zfill(9) if v.isdigit() else v) for label, values in menus.items()}


def write_page(outcome: Outcome, metrics: Metrics, costs: Costs, stamp: str, path: Path) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["commas"] = "{:,}".format
    environment.filters["passages"] = passages
    environment.filters["against"] = mistakes.against
    environment.filters["span"] = span
    found = shelves(outcome)
    html = environment.get_template("page.html").render(
        model=outcome.params["student"]["model"],
        split=outcome.params["evaluate"]["split"],
        baseline=outcome.references[0].name,
        conclusion=conclusion(outcome, metrics),
        cautions=cautions(outcome, metrics),
        styles=figures.styles(outcome),
        groups=figures.score_groups(outcome),
        tables=summary.tables(outcome, metrics),
        stamp=stamp,
        sampling=method.sampling_note(outcome),
        models=method.model_rows(outcome),
        training=method.training_note(outcome) if outcome.student else None,
        settings=method.setting_rows(outcome),
        lineage=method.lineage_rows(outcome),
        limits=method.limit_rows(outcome),
        traces=method.traces_note(outcome),
        levels=figures.levels(outcome),
        sizes=figures.size_charts(outcome),
        trained_sizes=outcome.sizes if outcome.student else {},
        mistakes=mistakes.by_model(outcome, metrics),
        probes=figures.probe_charts(outcome),
        loss=figures.loss(outcome),
        rl=figures.own_samples(outcome),
        rl_samples=[step for step in outcome.rl_steps if "samples" in step],
        funnel=summary.funnel(outcome.kept, outcome.rejected),
        yields=figures.teacher_yield(outcome),
        gates=summary.gate_rows(outcome.gates),
        stages=stage_rows(costs),
        teachers=teacher_rows(costs),
        shelves=found,
        menus=_menus(found),
    )
    with replacing(path) as scratch:
        scratch.write_text(html, encoding="utf-8")


def with_linked_pages(reports: Path) -> str:
    pages = {p.relative_to(reports).as_posix(): p.read_text("utf-8") for p in sorted(reports.glob("gates/*.html"))}
    addition = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True).get_template("linked.html")
    before, end, after = (reports / "index.html").read_text("utf-8").rpartition("</body>")
    return before + addition.render(pages=pages) + end + after
