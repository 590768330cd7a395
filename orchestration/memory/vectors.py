"""Embeddings as they are stored and compared."""

import numpy as np


def pack(vector: list[float]) -> bytes:
    """A byte for each number ranks as well as four, and a large channel is read four times as fast."""
    values = np.array(vector)
    return bytes(np.round(values * 127 / max(np.abs(values).max(), 1e-9)).astype(np.int8))


def nearest(rows: list[tuple[str, bytes]], query: list[float], most: int) -> list[tuple[str, float]]:
    """Ids with their cosine similarity, best first."""
    rows, wanted = [row for row in rows if len(row[1]) == len(query)], np.array(query, np.float32)
    stored = np.frombuffer(b"".join(packed for _, packed in rows), np.int8).reshape(-1, len(query)).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", stored, stored)) * np.linalg.norm(wanted)
    # Not `@`, whose threads would spin beside the embedding model's.
    scores = np.einsum("ij,j->i", stored, wanted) / np.maximum(lengths, 1e-9)
    return [(rows[index][0], float(scores[index])) for index in np.argsort(-scores)[:most]]
