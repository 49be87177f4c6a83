from tests.pipeline.conftest import tiny_params, workspace

__all__ = ["tiny_params", "workspace"]
