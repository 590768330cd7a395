"""The benchmarks' loopback model. It is a process of its own, so that its CPU is not counted.

A path of /DELAY/NAME/v1 waits DELAY seconds a call, and counts the prompts under NAME, which /NAME/counts reports.
"""

import asyncio
import json
import os
import random
import socket
import subprocess
import sys
from contextlib import contextmanager

from aiohttp import web

_WORDS = (
    "ledger invoice replica latency schema migration failover cost index audit region quota backup cluster refund "
    "we the of is to and a in for that it will with our on should because than if so"
)
WORDS = _WORDS.split()


def prose(chance, words):
    return " ".join(chance.choices(WORDS, k=words)) + "."


def reply_to(chance, prompt):
    """120 words for a turn, whoever asks, in the fields that the prompt asks for."""
    sentences = [prose(chance, 18) for _ in range(8)]
    turn = prose(chance, 120)
    if '- "argument"' in prompt:
        stance = {"position": chance.choice(["Postgres", "DynamoDB"]), "confidence": 0.7}
        stance |= {"crux": sentences[0]} if '- "crux"' in prompt else {}
        claims = [{"text": sentences[1], "key": "", "expires_hours": 0}]
        return json.dumps({"argument": turn, "cites": [1], "affects": prose(chance, 4), "claims": claims, **stance})
    if 'the line "Answer: "' in prompt:
        return f"{prose(chance, 60)}\nAnswer: Postgres"
    if '- "agreed"' in prompt:
        return json.dumps(
            {"agreed": sentences[:3], "refuted": sentences[3:4], "disputed": sentences[4:7], "goal": sentences[7]}
        )
    if '- "would_overturn"' in prompt:
        option = prompt.partition('- "option": ')[2].split('"')[1]
        return json.dumps(
            {"option": option, "recommendation": sentences[0], "reasons": sentences[1:4], "risks": sentences[4:6]}
        )
    if '- "questions"' in prompt:
        return json.dumps({"options": ["Postgres", "DynamoDB"], "questions": []})
    return turn


def serve():
    chance, prompts = random.Random(1), {}

    async def complete(request):
        body = await request.json()
        prompt = "".join(message["content"] for message in body["messages"])
        if not (name := request.match_info["name"]).startswith("_"):
            prompts.setdefault(name, []).append(prompt)
        await asyncio.sleep(float(request.match_info["delay"]))
        text = reply_to(chance, prompt)
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(text) // 4}
        usage["total_tokens"] = sum(usage.values())
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        about = {"id": str(chance.random()), "object": "chat.completion", "created": 0, "model": body["model"]}
        return web.json_response(about | {"choices": [choice], "usage": usage})

    async def embed(request):
        texts = (await request.json())["input"]
        return web.json_response({"data": [{"embedding": [chance.random() for _ in range(384)]} for _ in texts]})

    async def counts(request):
        sent = prompts.pop(request.match_info["name"])
        # What a provider could serve from its cache: the longest start shared with a recent prompt.
        cached = sum(
            max((len(os.path.commonprefix([prompt, old])) for old in sent[max(0, index - 8) : index]), default=0)  # noqa: RUF071
            for index, prompt in enumerate(sent)
        )
        return web.json_response({"calls": len(sent), "characters": sum(map(len, sent)), "cached": cached})

    app = web.Application(client_max_size=2**26)
    app.add_routes([web.post("/{delay}/{name}/v1/chat/completions", complete), web.get("/{name}/counts", counts)])
    app.add_routes([web.post("/{delay}/{name}/v1/embeddings", embed)])
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=4096)


@contextmanager
def running_model():
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


if __name__ == "__main__":
    serve()
