"""The steps of an algorithm, as a document of tables and formulas."""
