"""Replays the proofs that were stored without steps, by meeting the preconditions that they name."""
