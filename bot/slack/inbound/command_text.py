"""What the text after `/homeroom` asks for. It is a subcommand only when all of it fits one."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from bot.app.ask import Ask, parse_budget, parse_count
from bot.digests.schedule import to_cron
from bot.slack.views.posts import Display
from orchestration.base.errors import Refusal, suggest
from orchestration.text.words import HAN, fold_case

# Slack's clients turn -- into a dash, and quotes curly.
_DASHES = "(?:--|[—–][—–-]?|－－)"
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "「": "」", "„": "“"}
_FLAG = re.compile(
    rf"""(?:(?<!\S)|(?<=[?？。”"])){_DASHES}([a-z][a-z-]*)(?![^\s=])"""
    rf"""(?:(?:\s*=\s*|\s+)(?!{_DASHES})["'“‘]?([^\s"'”’]+)["'”’]?)?""",
    re.IGNORECASE | re.ASCII,
)
_SUBCOMMANDS = (
    "help",
    "list",
    "use",
    "status",
    "brief",
    "digest",
    "recall",
    "forget",
    "new",
    "edit",
    "chat",
    "export",
    "decisions",
)
# What people type to a bot when they want it to do something to a session.
_COMMAND_VERBS = re.compile(
    r"(?:share|send|post|forward|save|download|print|copy|delete|remove|clear|erase|archive|close|show|open|get|list|view|"
    r"stop|pause|resume|continue|restart|retry|redo|undo|cancel|approve|reject|rename|set|config|configure|settings|"
    r"enable|disable|mute|unmute|subscribe|unsubscribe|invite|export|status|fork|reopen|vote)\b|导出|分享|删除|停止|取消|暂停"
)
MOST_COMMAND_WORDS = 4
_LAUNCH_FLAGS = {"classroom": "architecture", "rounds": "3", "every": "2", "budget": "0.50"}
_DISPLAY_FLAGS: dict[str, Display] = {"in-channel": "in_channel", "quiet": "quiet"}


@dataclass(frozen=True)
class Show:
    what: Literal["help", "list", "status"]


@dataclass(frozen=True)
class Use:
    classroom: str | None
    display: Display


@dataclass(frozen=True)
class Brief:
    # Offered in the form; nothing is saved until that is submitted.
    addition: str = ""


@dataclass(frozen=True)
class Digest:
    what: Literal["show", "now", "off", "set"]
    cron: str = ""


@dataclass(frozen=True)
class Recall:
    text: str


@dataclass(frozen=True)
class Forget:
    """A session by its id or by one of its messages, or the channel. With none, the form offers a choice."""

    session: str | None = None
    ts: str | None = None
    channel: bool = False


@dataclass(frozen=True)
class Export:
    # The start of its id, or empty for the channel's newest.
    session: str
    as_record: bool = False


@dataclass(frozen=True)
class Decisions:
    text: str = ""


@dataclass(frozen=True)
class Doubtful:
    """It reads like a command, but is none."""

    text: str


@dataclass(frozen=True)
class Edit:
    # None for a new one.
    classroom: str | None


Request = Ask | Show | Use | Brief | Digest | Recall | Forget | Edit | Export | Decisions | Doubtful


def parse(text: str, agents: Collection[str] = ()) -> Request:
    """An `Ask` with an empty question opens the form. `agents` are the names that `chat` may be given."""
    text = re.sub(r"[\u00a0\u3000]", " ", text).strip()
    word = re.sub(rf"^{_DASHES}", "", text.lower())
    match word:
        case "help" | "list" | "status":
            return Show(word)
        case "new" | "new classroom":
            return Edit(None)
        case "edit" | "chat":
            raise Refusal(f"Add a name, as in /homeroom {word} {'Skeptic' if word == 'chat' else 'decision'}.")
        case "budget" | "spend" | "cost" | "estimate":
            raise Refusal(
                "`/homeroom status` shows the month's spend, and `/homeroom` alone what a session would cost."
            )
        case "stop" | "resume" | "interrupt" | "pause" | "wrap up" | "approve" | "reject" | "cancel":
            raise Refusal("That is done with the buttons on a session's card. `/homeroom status` links to the cards.")
    brief = re.fullmatch(r"(?is)brief(?:[\s:：]+(.*))?", text)
    if brief and not text.endswith(("?", "？")):
        return Brief(brief[1] or "")
    which, adr = (
        r"\s+(?:session\s+)?`?([0-9a-f]{3,10})`?|\s+(?:this|it|last)",
        rf"\s+(?:as |{_DASHES}(?:format[ =])?)?adr",
    )
    if export := re.fullmatch(f"export(?:{which})?({adr})?", word):
        return Export(export[1] or "", bool(export[2]))
    if edit := re.fullmatch(r"(?i)edit\s+[\"'“‘`]?([\w.-]+)[\"'”’`]?", text):
        return Edit(edit[1])
    if chat := re.fullmatch(r"(?i)chat\s+(?:with\s+)?([^?？]+)", text):
        name = fold_case(chat[1].split("/")[-1].strip('"“”`@'))
        if len(name.split()) == 1 or name in map(fold_case, agents):
            return Ask("", chat=chat[1])
    named = agents if word.startswith("chat") else ()
    if name := next((name for name in named if re.match(rf"(?i:chat\s+(?:with\s+)?){re.escape(name)}\W", text)), ""):
        raise Refusal(
            f"To talk with {name}, type /homeroom chat {name} and reply there. To debate this text, quote it."
        )
    found = re.fullmatch(
        rf"(?is)(digest|recall|forget|decisions)(?:(?<=digest)s)?(?:(?:[\s:：]+|(?=[{HAN}]))(.*))?", text
    )
    request = _READERS[found[1].lower()](found[2] or "") if found else None
    if request:
        return request
    if re.fullmatch("[a-z]+(?:-[a-z]+)?", word) and word != "use":
        raise Refusal(f"There is no subcommand “{word}”. {suggest(word, _SUBCOMMANDS)} To ask it, add a question mark.")
    return _use(text) or (Doubtful(text) if _reads_like_a_command(word) else parse_question(text))


def _reads_like_a_command(text: str) -> bool:
    words = text.split()
    if (
        not 0 < len(words) <= MOST_COMMAND_WORDS
        or len(text) > 60
        or re.search(rf"[?？]|\bor\b|还是|{_DASHES}[a-z]", text)
    ):
        return False
    is_a_slip = words[0] not in _SUBCOMMANDS and get_close_matches(words[0], _SUBCOMMANDS, cutoff=0.8)
    return bool(_COMMAND_VERBS.match(text) or is_a_slip or re.fullmatch(r"(?=.*\d)[0-9a-f]{6,10}", words[-1]))


def parse_question(text: str) -> Ask:
    values: dict[str, str] = {}
    start, end = _quoted_span(text)

    def take(flag: re.Match[str]) -> str:
        name = flag[1].lower()
        if start < flag.start() < end or text.count("`", 0, flag.start()) % 2:
            return flag[0]
        if name in _LAUNCH_FLAGS:
            if not flag[2]:
                raise Refusal(f"--{name} needs a value, as in --{name} {_LAUNCH_FLAGS[name]}.")
            values[name] = flag[2]
            return ""
        if name in _DISPLAY_FLAGS and not text[flag.end(1) :].strip():
            raise Refusal(f"--{name} is a setting of the channel. Set it with /homeroom use NAME --{name}.")
        if nearest := get_close_matches(name, _LAUNCH_FLAGS, n=1, cutoff=0.8):
            raise Refusal(
                f"There is no flag --{name}. Did you mean --{nearest[0]}? To ask about it, put it in `backticks`."
            )
        return flag[0]  # "Should CI run with --force?" is a question.

    question = _FLAG.sub(take, text).strip()
    if _quoted_span(question) == (0, len(question) - 1):
        question = question[1:-1].strip()
    rounds, every = parse_count("--rounds", values.get("rounds")), parse_count("--every", values.get("every"))
    return Ask(question, values.get("classroom"), rounds, every, parse_budget(values.get("budget")))


def _digest(rest: str) -> Digest | None:
    match rest.lower().strip("`. "):
        case "" | "status":
            return Digest("show")
        case "now" | "now please":
            return Digest("now")
        case "off" | "stop":
            return Digest("off")
    try:
        return Digest("set", to_cron(rest))
    except Refusal:
        # A schedule with a slip in it must not start a debate.
        words = rest.split()
        if not rest.endswith(("?", "？")) and (len(words) <= 2 or (len(words) <= 7 and re.search(r"[\d*]", rest))):
            raise
        return None


def _recall(rest: str) -> Recall:
    if not rest:
        raise Refusal("Say what to look for, as in: /homeroom recall which database for billing")
    return Recall(rest)


def _forget(rest: str) -> Forget | None:
    rest = re.sub(rf"^{_DASHES}", "", rest.lower().strip("`*\"'“”‘’. "))
    if re.fullmatch(r"(?:th(?:is|e) )?channel|all|everything", rest):
        return Forget(channel=True)
    if link := re.fullmatch(r"https://\S+/archives/\w+/p(\d+)(\d{6})(?:\?\S*?(?:thread_ts=([\d.]+)\S*)?)?", rest):
        return Forget(ts=link[3] or f"{link[1]}.{link[2]}")
    if re.search(r"(?:decision|session|debate|thread)s?$", rest):
        return Forget()
    named = rest.removeprefix("session ").split()
    if len(named) > 1 or rest.endswith(("?", "？")):
        return None
    return Forget(session=named[0] if named else None)


_READERS: dict[str, Callable[[str], Digest | Recall | Forget | Decisions | None]] = {
    "decisions": Decisions,
    "digest": _digest,
    "recall": _recall,
    "forget": _forget,
}


def _use(text: str) -> Use | None:
    first, *rest = text.split() or [""]
    flags = [re.sub(f"^{_DASHES}", "", word).lower() for word in rest if re.match(_DASHES, word)]
    names = [word.strip("\"'“”‘’`*") for word in rest if not re.match(_DASHES, word)]
    # "use Postgres?" and "use Postgres or not" are questions.
    if first.lower() != "use" or len(names) > 1 or text.endswith(("?", "？")):
        return None
    if len(flags) > 1 or any(flag not in _DISPLAY_FLAGS for flag in flags):
        raise Refusal("`use` takes a classroom's name and at most one of --in-channel and --quiet.")
    return Use(names[0] if names else None, _DISPLAY_FLAGS[flags[0]] if flags else "thread")


def _quoted_span(text: str) -> tuple[int, int]:
    """Where a quotation that opens the text starts and ends. An apostrophe inside a word does not end it."""
    closing = _QUOTES.get(text[:1])
    found = closing and re.compile(rf"{closing}(?![A-Za-z])").search(text, 1)
    return (0, found.start()) if found else (-1, -1)
