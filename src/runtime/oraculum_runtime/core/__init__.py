"""Plain data and pure functions, which every other layer shares."""
