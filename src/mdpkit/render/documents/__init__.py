"""Writes a document as terminal text, Markdown, LaTeX or HTML."""
