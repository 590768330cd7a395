"""The embedded server's process. It reads its settings from stdin, prints its address, and ends when stdin closes."""

import json
import os
import shutil
import sys

import joblib
import xllamacpp

# Past this, memory is the limit and more threads only wait.
MOST_THREADS = 16


def serve() -> None:
    settings = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = settings["file"]
    if settings["embeds"]:
        params.embedding = True
        params.n_batch = params.n_ubatch = 512
        # Short texts then share a batch, which is several times as quick.
        params.n_parallel, params.n_ctx, params.kv_unified = 64, 64 * 512, True
    else:
        params.n_ctx, params.n_parallel, params.kv_unified = settings["context"], settings["slots"], True
        # A call that is interrupted stops only between batches.
        params.n_batch = params.n_ubatch = 256
        # Homeroom chooses the slots, and what each keeps.
        params.slot_save_path, params.cache_ram_mib, params.cache_idle_slots = settings["folder"] + os.sep, 0, False
        params.default_template_kwargs = {"enable_thinking": "false"}
    # By default the server has no key and lets any web page call it.
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [settings["key"]]
    params.ui = False
    params.verbosity = 1
    # Threads wait for each other, so there must be no more than the real cores that a container allows.
    cores = min(joblib.cpu_count(only_physical_cores=True), MOST_THREADS)
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()  # Returns when Homeroom ends, even by kill -9.
    shutil.rmtree(settings["folder"], ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    serve()
