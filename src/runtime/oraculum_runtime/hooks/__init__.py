"""Sees into the target: rewrites call sites, watches the armed sink, and limits the time of a call."""
