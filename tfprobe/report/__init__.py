"""Findings and rows as terminal text, JSON and CSV."""
