"""Models as tables: CSV files and workbooks."""
