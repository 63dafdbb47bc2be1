"""The base classes and tools that oracles share."""
