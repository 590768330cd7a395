"""How to use Homeroom, in three lines."""

from orchestration.text.language import tr


def welcome() -> str:
    lines = [
        tr("Mention me with a question, here or in any thread, and I answer there."),
        tr("For a decision, agents debate it and you approve: `/homeroom Postgres or DynamoDB for billing?`"),
        tr("Attach files or links for them to read. `/homeroom help` has the rest."),
    ]
    return "\n".join(lines)
