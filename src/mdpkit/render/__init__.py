"""A document or a result, as terminal text, Markdown, LaTeX, HTML or a figure."""
