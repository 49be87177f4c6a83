"""Loading a model's tokenizer. This imports less of transformers than loading the model does."""

from transformers import AutoTokenizer

from stepsmith.errors import UserError
from stepsmith.models.rendering import Renderer
from stepsmith.models.settings import ModelSettings
from stepsmith.models.sources import lineage


def load_renderer(settings: ModelSettings) -> Renderer:
    folder = lineage(settings.model, settings.revision, weights=False)[0]
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=settings.trust_remote_code)
    except (OSError, ValueError) as error:
        raise UserError(f"the tokenizer of {settings.model} cannot be loaded: {error}") from error
    return Renderer(tokenizer, settings.template, settings.template_options)
