"""Runs one benchmark. Each public module here has `run()`, which returns case -> speed-up."""

import argparse
import json
import os
import sys
from importlib import import_module
from pkgutil import iter_modules

import bench
from stepsmith.errors import UserError

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench", description=bench.__doc__)
    parser.add_argument("name", choices=[m.name for m in iter_modules(bench.__path__) if m.name[0] != "_"])
    # Peers run in this process, and keep OpenMP's own default, which importing Stepsmith has lowered.
    os.environ["GOMP_SPINCOUNT"] = "300000"
    try:
        results = import_module(f"bench.{parser.parse_args().name}").run()
    except UserError as error:
        sys.exit(f"Error: {error}")
    print(json.dumps({case: round(value, 2) for case, value in results.items()}))
