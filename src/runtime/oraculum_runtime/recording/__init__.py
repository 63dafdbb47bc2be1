"""Runs the project's own tests, and turns the requests that they make into proposals for scenarios."""
