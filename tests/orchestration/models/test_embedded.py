"""Getting a local model from a fake hub, and sharing a server's slots."""

import asyncio
import hashlib
import shutil
from types import SimpleNamespace

import psutil
import pytest
from aiohttp import web
from huggingface_hub import constants

from orchestration.models.catalog import Catalog
from orchestration.models.embedded import builtin, weights
from orchestration.models.embedded.convert import smollm
from orchestration.models.embedded.slots import Slots
from orchestration.models.endpoint import Endpoint
from orchestration.models.errors import ProviderError
from tests.fakes.loopback import serve, until

CONTENT = bytes(range(256)) * 40


@pytest.fixture
async def hub(folder, monkeypatch):
    """It has the repositories in `repos`, each file with the same content."""
    state = SimpleNamespace(repos=set(), asked=[], sends=CONTENT, ranges=[])

    async def resolve(request):
        state.asked.append(repo := "{owner}/{name}".format(**request.match_info))
        if repo not in state.repos:
            return web.Response(status=403)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha256(CONTENT).hexdigest()}
        if request.method == "HEAD":
            return web.Response(body=CONTENT, headers=headers)
        state.ranges.append(start := request.http_range.start or 0)
        return web.Response(body=state.sends[start:], headers=headers, status=206 if start else 200)

    (app := web.Application()).router.add_get("/{owner}/{name}/resolve/{revision}/{file}", resolve)
    runner, address = await serve(app)
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=16e9))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50e9))

    def find(name):
        model = Catalog({}, {"HOMEROOM_MODEL": name}).get("default")
        return asyncio.to_thread(weights.find, model, folder / "made", state.said.append)

    state.find, state.said = find, []
    yield state
    await runner.cleanup()


async def test_with_nothing_to_download_it_names_the_ways_on_and_never_takes_the_starter(hub):
    hub.repos = {builtin.STARTER.repo}
    with pytest.raises(ProviderError, match=r"(?s)Qwen3.*HTTP 403.*SmolLM3.*OPENAI_API_KEY.*Ollama.*GGUF"):
        await hub.find("embedded")
    assert builtin.STARTER.repo not in hub.asked


async def test_smollm3_stands_in_and_a_conversion_that_is_cut_off_leaves_no_file(hub, folder, monkeypatch):
    def convert(files, target, advance):
        target.write_bytes(files["config.json"].read_bytes())
        if not attempts:
            attempts.append(1)
            raise OSError("No space left on device")

    hub.repos, attempts = {builtin.SMOLLM3.repo}, []
    monkeypatch.setattr(smollm, "convert", convert)
    with pytest.raises(ProviderError, match="No space left"):
        await hub.find("embedded")
    assert [file.suffix for file in (folder / "made").iterdir()] in ([], [".lock"])
    fetched = len(hub.ranges)
    assert (await hub.find("embedded")).name == "SmolLM3-3B.gguf" and len(hub.ranges) == fetched
    assert "Qwen3-4B-GGUF cannot be downloaded" in hub.said[-1]


async def test_a_download_that_is_cut_off_goes_on_and_a_damaged_one_is_not_kept(hub):
    hub.repos, hub.sends = {builtin.QWEN3.repo}, CONTENT[::-1]
    with pytest.raises(ProviderError, match="arrived damaged"):
        await hub.find("embedded")
    hub.sends = CONTENT[:4000]
    with pytest.raises(ProviderError, match="goes on from there"):
        await hub.find("embedded")
    hub.sends = CONTENT
    assert (await hub.find("embedded")).read_bytes() == CONTENT and hub.ranges == [0, 0, 4000]
    hub.repos = set()
    assert (await hub.find("embedded")).name == builtin.QWEN3.file


async def test_memory_and_disk_are_checked_before_a_download(hub, monkeypatch):
    hub.repos = {builtin.QWEN3.repo, builtin.SMOLLM3.repo}
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=5e9))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1e9))
    with pytest.raises(ProviderError, match=r"(?s)Qwen3.*5\.8 GB of memory.*SmolLM3.*1\.9 GB of disk"):
        await hub.find("embedded")
    assert not hub.ranges


def test_each_model_has_its_publishers_sampling():
    assert builtin.sampling("SmolLM3-3B.gguf", thinking=False).items() >= {"temperature": 0.6, "top_p": 0.95}.items()
    assert [builtin.sampling(builtin.QWEN3.file, thinking=on)["top_p"] for on in (False, True)] == [0.8, 0.95]
    assert builtin.sampling("mine.gguf", thinking=False) == {}


@pytest.mark.parametrize(("window", "at_once"), [(16_000, 4), (2500, 2)])
async def test_a_rounds_prompts_start_from_one_copy_and_never_overfill_the_window(folder, window, at_once):
    async def handle(request):
        asked.append(request.query.get("action", "read"))
        if asked[-1] == "save":
            (folder / (await request.json())["filename"]).touch()
        return web.json_response({})

    async def call(name):
        body = {"messages": [{"content": f"The debate so far. You are {name}."}], "max_tokens": 1000}
        async with slots.take(endpoint, model, body, 10) as addressed:
            writing.append(addressed["id_slot"])
            await finish.wait()

    (app := web.Application()).router.add_post("/{path:.*}", handle)
    runner, address = await serve(app)
    model = Catalog({}, {}).get("default")
    endpoint, slots, finish, asked, writing = (
        Endpoint(f"{address}/v1", None),
        Slots(window, folder),
        asyncio.Event(),
        [],
        [],
    )
    calls = asyncio.gather(*map(call, "ABCD"))
    await until(lambda: len(writing) == at_once)
    assert len(set(writing)) == asked.count("read") == asked.count("restore") + 1 == at_once
    finish.set()
    await calls
    assert len(writing) == 4 and not (folder / "prompt").exists()
    await endpoint.close()
    await runner.cleanup()
