"""The workbench as static files, which run Python in the browser."""
