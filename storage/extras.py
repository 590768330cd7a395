"""The command that adds an optional feature. It is in the lowest layer because every layer has such a feature."""

import shlex
import sys
from importlib.metadata import distribution


def install_command(extra: str) -> str:
    """It names this Python and the extra's own packages, so it works wherever Homeroom was installed from."""
    homeroom = distribution("homeroom")
    requirements = (line.partition(";") for line in homeroom.requires or [])
    packages = [package.strip() for package, _, condition in requirements if extra in condition]
    if (homeroom.read_text("INSTALLER") or "").strip() == "uv":  # Its environments have no pip.
        return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])
