"""Stands in for `vllm serve`, which needs a GPU. Its flags and fields are those of vLLM 0.36.

It replies with the prompt's own ids, notes how it was started in $NOTES, and fails as its further arguments tell it to.
"""

import argparse
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FIELDS = {"prompt", "temperature", "top_p", "seed", "max_tokens", "stop_token_ids", "return_token_ids"}

parser = argparse.ArgumentParser()
parser.add_argument("verb", choices=["serve"])
parser.add_argument("model", type=Path)
parser.add_argument("--dtype", choices=["bfloat16", "float32"])
parser.add_argument("--max-num-seqs", type=int)
parser.add_argument("--generation-config", choices=["vllm"], required=True)
parser.add_argument("--host", choices=["127.0.0.1"], required=True)
parser.add_argument("--port", type=int)
parser.add_argument("--fail", choices=["starting", "answering", "refusing"])


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.reply(200 if self.path == "/health" else 404, {})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if given.fail == "answering":
            print("CUDA out of memory", flush=True)
            os._exit(1)
        allowed = self.headers["Authorization"] == f"Bearer {os.environ['VLLM_API_KEY']}"
        if given.fail or not allowed or self.path != "/v1/completions" or set(asked) != FIELDS:
            self.reply(400, {"error": {"message": "too long"}})
        else:
            self.reply(200, {"choices": [{"token_ids": asked["prompt"][: asked["max_tokens"]]}]})


if __name__ == "__main__":
    given = parser.parse_args()
    seen = {name: os.environ[name] for name in ("PYTHONPATH", "VLLM_NO_USAGE_STATS") if name in os.environ}
    note = {"pid": os.getpid(), "files": [file.name for file in given.model.iterdir()], "environment": seen}
    with Path(os.environ["NOTES"]).open("a") as notes:
        print(json.dumps(note), file=notes)
    if given.fail == "starting":
        raise SystemExit("No such architecture")
    ThreadingHTTPServer.request_queue_size = 256
    ThreadingHTTPServer((given.host, given.port), Handler).serve_forever()
