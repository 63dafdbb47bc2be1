"""Stand-ins for what the sandbox withholds, placed below every library so that no alias avoids them."""
