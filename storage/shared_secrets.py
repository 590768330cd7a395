"""Values that all processes on one database must agree on."""

from storage.database import Transaction
from storage.tables import SecretRow


def agree_on(transaction: Transaction, name: str, proposed: str) -> str:
    """The first proposal stands."""
    if not (row := transaction.get(SecretRow, name)):
        transaction.add(row := SecretRow(name=name, value=proposed))
    return row.value
