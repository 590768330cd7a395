"""A model's reply as text: its private reasoning, and the backslashes in its JSON."""

import re

_TAG = "(?:think|thinking|thought|reasoning)"
_FLAGS = re.IGNORECASE | re.DOTALL | re.MULTILINE
_LEADING_BLOCK = re.compile(rf"\A\s*<({_TAG})>(.*?)</\1>", _FLAGS)
_BLOCK_ON_ITS_LINE = re.compile(rf"^<({_TAG})>.*?</\1>", _FLAGS)
_OPENING = re.compile(rf"\s*<{_TAG}>", _FLAGS)
_CLOSING = re.compile(rf"</{_TAG}>", _FLAGS)
OBJECT_START = re.compile(r"""\{\s*["'“]?[\w][\w .-]{0,60}["'”]?\s*:""")


def without_leading_reasoning(text: str) -> str:
    """For a field of a reply. A tag further on is something that the model talks about."""
    return _LEADING_BLOCK.sub("", text)


def without_reasoning(reply: str) -> str:
    while (rest := without_leading_reasoning(reply)) != reply:
        reply = rest
    if _OPENING.match(reply):  # The output limit cut it off.
        return ""
    if re.match(r"\s*(?:```\w*\s*)?\{", reply):
        return reply
    reply = reply if "```" in reply else _BLOCK_ON_ITS_LINE.sub("", reply)
    return reply[_end_of_unopened_reasoning(reply) :]


def _end_of_unopened_reasoning(reply: str) -> int:
    """Many chat templates hold the opening tag themselves, so the reply has only the closing one."""
    if not (tag := _CLOSING.search(reply)):
        return 0
    before, after = reply[: tag.start()], reply[tag.end() :]
    if re.match(r"\s*(?:```\w*\s*)?\{", after) and OBJECT_START.search(after):
        return tag.end()
    if _OPENING.search(before):
        return 0
    mentioned = before.endswith((" ", "`", '"', "'", "“")) or OBJECT_START.search(before)
    return tag.end() if after.startswith("\n") or not mentioned else 0


def begins_with_reasoning(reply: str) -> bool:
    """A model whose thinking is off may still write the empty tags."""
    if block := _LEADING_BLOCK.match(reply):
        return bool(block[2].strip())
    return "<" in reply and bool(_OPENING.match(reply) or _end_of_unopened_reasoning(reply))


# One step of a Windows path. After \n or \t, anything but a small letter more likely begins a line or a column.
_STEP = r"""\\(?![nt][^a-z_]|u[0-9a-fA-F]{4})[\w.$*-]+(?: (?:[A-Z][\w.-]*|\(x86\))(?=[ \\]))*"""
_FILE_TYPE = r"\.(?:py|js|ts|cs|go|java|json|ya?ml|md|txt|csv|log|sql|exe|dll|bat|ps1)\b"
_PATH = "|".join(
    [
        # "C:\new" is a path, but "Option C:\nuse it" and "Vendor B:\nthe cheaper" are two lines each.
        rf"(?<![\w\\])(?<![Oo]ption )(?<![Pp]lan )(?<![Vv]endor )(?:[CD]:|%\w+%)(?:{_STEP})+",
        # Any other shows by a backslash that is no line break and no tab, or by a tab on the way to a file.
        rf"(?<=[\w:.])(?=(?:\\[nt][a-z]\w{{0,40}}){{0,8}}\\(?:[^ntru\W]|r[a-z]))(?:{_STEP})+",
        rf"(?<=[\w:.])(?=(?:\\n[a-z]\w{{0,40}}){{0,8}}\\t[a-z][\w\\-]{{0,200}}{_FILE_TYPE})(?:{_STEP})+",
        rf"(?<=\b[A-Za-z]:)(?=\\t[a-z])(?:{_STEP})+",
    ]
)
_LATEX = r"\\(?:t(?:imes|ext\w*|heta|au|an|o|op|ilde|frac)|n(?:eq|abla|otin))(?![a-zA-Z])"
# Nobody means a backspace or a form feed, and a carriage return does not come before a word.
_ESCAPE = r"""\\(?:[\\"'/nt]|r(?![a-zA-Z])|u[0-9a-fA-F]{4})"""
_BACKSLASHES = re.compile(rf"(?P<meant>{_PATH}|{_LATEX})|{_ESCAPE}|(?P<lone>\\)")


def with_backslashes_kept(json_text: str) -> str:
    r"""Doubles those that the model should have. Read as JSON, C:\temp\new would lose its t and its n."""
    if "\\" not in json_text:
        return json_text
    return _BACKSLASHES.sub(lambda found: found[0].replace("\\", "\\\\") if found.lastgroup else found[0], json_text)
