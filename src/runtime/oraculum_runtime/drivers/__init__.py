"""Drivers enter the target the way an outsider does. One file for each kind of entry."""
