import time

import psutil


def working_in(root, wait=100):
    """Processes that a stage in this workspace started, after a moment for them to end."""
    for _ in range(wait + 1):
        everything = psutil.process_iter(["environ", "status", "cmdline"])
        found = [p for p in everything if (p.info["environ"] or {}).get("DVC_ROOT") == str(root)]
        if not found:
            break
        time.sleep(0.1)
    return found
