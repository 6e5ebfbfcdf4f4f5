"""Downloads org/model with the hub's own client, once a line has come on standard input."""

import json
import sys

from huggingface_hub import snapshot_download

if __name__ == "__main__":
    print(json.dumps({"event": "ready"}), flush=True)
    sys.stdin.readline()
    print(json.dumps({"event": "complete", "path": snapshot_download("org/model")}), flush=True)
