"""`homeroom.yaml`: what it may hold, on top of the built-in classrooms."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from bot.app.config_file import ConfigFile
from orchestration.base import network
from orchestration.base.definitions import ChannelId, Definition, KeyPath, MemberId
from orchestration.base.errors import Refusal, suggest
from orchestration.classrooms.budgets import WorkspaceBudgets
from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.classrooms.definition import DEFAULT_MODE
from orchestration.files import links
from orchestration.log.events import Attachment
from orchestration.memory.channel import MemoryOptions
from orchestration.models.catalog import MULTILINGUAL, ModelEntry
from orchestration.modes.registry import Defined, without_foreign_keys
from orchestration.people.directory import Directory
from orchestration.text.language import tr
from orchestration.tools.sources import PYTHON, SandboxOptions, Source, check_source_name

# Slack's limit on the options of a menu.
MOST_CLASSROOMS = 100
MOST_IN_THE_FILE = 80


def check_classroom_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise ValueError("A classroom's name is one word of at most 40 letters, digits, dots and dashes. Rename it")
    return name


class SlackOptions(Definition):
    allow_guests: bool = False
    allow_external: bool = False
    max_sessions: Annotated[int, Field(ge=1, le=10_000)] = 20
    posts_per_second: Annotated[float, Field(gt=0, le=1000)] = 1


class McpOptions(Definition):
    channels: tuple[ChannelId, ...] = ()


class Config(Definition):
    default_classroom: str = "decision"
    models: dict[str, ModelEntry] = {}
    classrooms: Annotated[
        dict[Annotated[str, AfterValidator(check_classroom_name)], Defined], Field(max_length=MOST_IN_THE_FILE)
    ] = {}
    tools: dict[Annotated[str, AfterValidator(check_source_name)], Source] = {}
    sandbox: SandboxOptions = SandboxOptions()
    admins: tuple[MemberId, ...] = ()
    budgets: WorkspaceBudgets = WorkspaceBudgets()
    memory: MemoryOptions = MemoryOptions()
    slack: SlackOptions = SlackOptions()
    mcp: McpOptions = McpOptions()
    # By default it is on, except behind a proxy, where the address that is connected to cannot be checked.
    fetch_links: bool | None = None

    def pages_at(self, addresses: list[str]) -> list[Attachment]:
        """For links that a person wrote."""
        if not addresses or self.fetch_links:
            return links.attachments(addresses)
        if self.fetch_links is False:
            return links.attachments(addresses, tr("Links are not fetched here (`fetch_links`). Attach it as a file."))
        behind_a_proxy = tr("Behind a proxy, links are not fetched (`fetch_links`). Attach it as a file.")
        return links.attachments(addresses, behind_a_proxy if network.has_a_proxy() else "")


@cache
def _builtin() -> tuple[ConfigFile, Config]:
    file = ConfigFile(Path(str(files("orchestration.classrooms") / "builtin.yaml")))
    return file, file.validate(Config)


def load_config(path: Path | None) -> Config:
    builtin_file, builtin = _builtin()
    if path is None:
        return builtin
    file = ConfigFile(path)
    match file.data:
        case {"classrooms": dict(written)}:  # Without agents of its own, a built-in's name adjusts that built-in.
            for name, keys in builtin_file.data["classrooms"].items():
                if isinstance(written.get(name), dict) and "agents" not in written[name]:
                    mode = written[name].get("mode", keys.get("mode", DEFAULT_MODE))
                    written[name] = without_foreign_keys(keys | {"mode": mode}) | written[name]
    own = file.validate(Config)
    config = own.model_copy(update={"classrooms": builtin.classrooms | own.classrooms})
    if problems := [file.describe(key, problem) for key, problem in problems_in(config)]:
        raise Refusal("\n".join(problems))
    return config


def problems_in(config: Config) -> list[tuple[KeyPath, str]]:
    """What it names that does not exist."""
    return [*_broken_references(config), *_broken_grants(config)]


def _broken_references(config: Config) -> Iterator[tuple[KeyPath, str]]:
    directory = Directory(config.classrooms, config.default_classroom)
    try:
        directory.named(None)
    except Refusal as refusal:
        yield ("default_classroom",), str(refusal)
    for name in config.classrooms:
        try:
            directory.nested_in(name)
        except Refusal as refusal:
            yield ("classrooms", name), str(refusal)
    references: list[tuple[KeyPath, str | None]] = []
    if config.memory.embeddings != MULTILINGUAL:
        references.append((("memory", "embeddings"), config.memory.embeddings))
    for name, entry in config.models.items():
        references.append((("models", name, "fallback"), entry.fallback))
        if entry.model is None and name != DEFAULT_MODEL:
            yield ("models", name), "Add `model`, the provider's name for this model."
    for name, classroom in config.classrooms.items():
        at = ("classrooms", name)
        references += [((*at, "model"), classroom.model), ((*at, "moderator", "model"), classroom.moderator.model)]
        references += [((*at, "models", index), model) for index, model in enumerate(classroom.models)]
        references += [((*at, "agents", index, "model"), agent.model) for index, agent in enumerate(classroom.agents)]
    known = [DEFAULT_MODEL, *config.models]
    for key, model in references:
        if model is not None and model not in known:
            offered = [*known, MULTILINGUAL] if key[0] == "memory" else known
            yield key, f"There is no model “{model}” under `models`. Add it there. {suggest(model, offered)}"


def _broken_grants(config: Config) -> Iterator[tuple[KeyPath, str]]:
    for name, classroom in config.classrooms.items():
        for index, agent in enumerate(classroom.agents):
            for place, grant in enumerate(agent.tools):
                key, (source, _, tool) = ("classrooms", name, "agents", index, "tools", place), grant.partition(".")
                if source != PYTHON and source not in config.tools:
                    known = ", ".join([PYTHON, *(n if s.function else f"{n}.NAME" for n, s in config.tools.items())])
                    yield key, f"There is no “{source}” under `tools`. A grant is one of: {known}."
                elif source == PYTHON or config.tools[source].function:
                    if tool:
                        yield key, f"“{source}” is a single tool. Grant it by that name alone."
                elif not tool or "*" in tool:
                    yield (
                        key,
                        f"Grant its tools one by one, as {source}.NAME. Without this grant, `doctor` lists them.",
                    )
