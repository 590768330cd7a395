"""Caps in tokens and money: the ledger that holds them, and estimates."""
