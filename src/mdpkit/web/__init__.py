"""The workbench: the page in `page/`, and the answers to its questions.

The page keeps all settings in its address and sends them with every question, so Python holds only caches. The
questions reach `answers.py` through the server in `local/`, or through the browser's worker in `published/`.
"""
