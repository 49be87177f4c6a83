"""How many workers a cluster's nodes hold, and what each reserves."""

from collections.abc import Mapping, Sequence


def layout(nodes: Sequence[Mapping[str, float]], holds_model: bool) -> tuple[int, dict[str, int]]:
    """A worker for each CPU. For a model, one for each GPU, or for each node if there are no GPUs."""
    cpus = [int(node.get("CPU", 0)) for node in nodes]
    if not holds_model:
        return sum(cpus), {"CPU": 1, "GPU": 0}
    if gpus := sum(min(int(node.get("GPU", 0)), own) for node, own in zip(nodes, cpus, strict=True)):
        return gpus, {"CPU": 1, "GPU": 1}
    # Ray Data's workers are all alike, so among unequal nodes they take the size that uses the most CPUs.
    holding = {size: sum(own >= size for own in cpus) for size in sorted(cpus) if size}
    size = max(holding, key=lambda size: size * holding[size], default=1)
    return holding.get(size, 0), {"CPU": size, "GPU": 0}
