"""The workbench: a local server, and the page in `page/` that it serves.

The page keeps all settings in its address and sends them with every question, so the server holds only caches.
"""
