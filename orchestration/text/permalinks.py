"""The address at which a person opens a message in Slack."""


def permalink(site: str, channel: str, ts: str, thread: str | None) -> str:
    inside = f"?thread_ts={thread}&cid={channel}" if thread and thread != ts else ""
    return f"{site.rstrip('/')}/archives/{channel}/p{ts.replace('.', '')}{inside}"
