"""Findings and rows as terminal text, JSON, CSV, Markdown, a web page and exports."""
