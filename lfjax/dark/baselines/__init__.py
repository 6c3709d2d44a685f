"""Restorers to compare with."""
