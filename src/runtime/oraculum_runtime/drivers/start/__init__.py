"""Starts a web application as it is deployed: finds the candidates, runs one, checks it, and repairs what it lacks."""
