"""What every way in shares: settings, the config, and the wiring."""

import gc


def collect_garbage_less_often() -> None:
    """At the default threshold, it takes a quarter of the time to start, and a third of the CPU under load."""
    # The middle generation is collected small, or under load each collection holds everything up for 100 ms.
    gc.set_threshold(10_000, 1, 40)
