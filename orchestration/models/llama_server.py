"""The embedded server's process. It reads its settings from stdin, prints its address, and ends when stdin closes."""

import json
import os
import sys

import xllamacpp


def serve() -> None:
    settings = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = settings["file"]
    params.n_ctx = settings["context"]
    if settings["embeds"]:
        params.embedding = True
        params.n_ctx = params.n_batch = params.n_ubatch = 512
    # By default the server has no key and lets any web page call it.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [settings["key"]]
    params.ui = False
    params.verbosity = 1
    params.cache_ram_mib = 1024
    params.default_template_kwargs = {"enable_thinking": "false"}
    # llama.cpp's threads spin while they wait, so one more than there are idle cores is far slower than one fewer.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = max(1, min(8, (os.cpu_count() or 2) // 2))
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()  # Returns when Homeroom ends, even by kill -9.
    os._exit(0)


if __name__ == "__main__":
    serve()
