"""The pieces of an exported test. Those that a test needs are joined into one file, which imports no other."""
