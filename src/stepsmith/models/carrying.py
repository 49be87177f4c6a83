"""Taking a model's settings to another node, with those of its files that only the driver has."""

import json
from dataclasses import dataclass
from pathlib import Path

from stepsmith import hub
from stepsmith.distributed.bundles import Fetch, FileBundle, scratch_folder, wrap
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import adapter_base

_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".gguf")
_ADAPTER_CONFIG = "adapter_config.json"


@dataclass(frozen=True)
class Carried[Settings: ModelSettings]:
    settings: Settings
    whole: FileBundle | str
    """The model that any adapters start from: a folder, or a hub name that each node downloads."""
    revision: str | None
    adapters: tuple[FileBundle, ...]
    code: FileBundle | None

    def arrive(self, fetch: Fetch) -> Settings:
        """The settings, naming this node's files."""
        model, revision = self.whole if isinstance(self.whole, str) else str(fetch(self.whole)), self.revision
        for adapter in self.adapters:
            model, revision = str(_adapting(fetch(adapter), model, revision)), None
        code = fetch(self.code) if self.code else None
        return self.settings.model_copy(update={"model": model, "revision": revision, "code": code})


def _adapting(adapter: Path, base: str, revision: str | None) -> Path:
    """A view of `adapter` whose configuration names its base as this node knows it."""
    view = scratch_folder()
    for file in adapter.iterdir():
        if file.name != _ADAPTER_CONFIG:
            (view / file.name).symlink_to(file)
    config = json.loads((adapter / _ADAPTER_CONFIG).read_bytes())
    config |= {"base_model_name_or_path": base, "revision": revision}
    (view / _ADAPTER_CONFIG).write_text(json.dumps(config), encoding="utf-8")
    return view


def carry[Settings: ModelSettings](settings: Settings, *, weights: bool = True) -> Carried[Settings]:
    """Without `weights`, only the tokenizer can be loaded on arrival."""
    if settings.endpoint:
        return Carried(settings, settings.model, settings.revision, (), None)
    without = () if weights else _WEIGHTS
    name, revision, adapters = settings.model, settings.revision, []
    while base := adapter_base(Path(name)):
        adapters.append(wrap(Path(name), without))
        name, revision = base
    code = wrap(settings.code) if settings.code else None
    if Path(name).is_dir():
        return Carried(settings, wrap(Path(name), without), None, tuple(reversed(adapters)), code)
    return Carried(settings, name, hub.version(name, revision), tuple(reversed(adapters)), code)
