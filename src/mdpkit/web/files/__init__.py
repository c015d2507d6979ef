"""Files that the user opens and downloads."""
