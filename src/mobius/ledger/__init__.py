"""The ledger: bytes in, proofs out."""
