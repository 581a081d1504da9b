"""A transparency log's parts: the Merkle tree of RFC 6962, and C2SP signed notes."""
