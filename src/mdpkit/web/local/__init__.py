"""The workbench as a server on this machine."""
