"""Makes the map: uses the application as its users would, and keeps the scenarios that run the flagged lines."""
