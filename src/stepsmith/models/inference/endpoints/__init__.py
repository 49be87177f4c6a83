"""Teachers and evaluated models behind an OpenAI-compatible server."""
