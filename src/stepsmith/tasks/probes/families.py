"""The four families, and their text views as tasks."""

from stepsmith.tasks.probes import arith, bind, bits, props
from stepsmith.tasks.probes.family import Family
from stepsmith.tasks.task import Task

FAMILIES: dict[str, Family] = {
    "arith": arith.FAMILY,
    "bits": bits.FAMILY,
    "bind": bind.FAMILY,
    "props": props.FAMILY,
}
TASKS: tuple[Task, ...] = tuple(family.task for family in FAMILIES.values())
