"""The search, cheapest step first: markers, probes, the target's own constants, then Atheris."""
