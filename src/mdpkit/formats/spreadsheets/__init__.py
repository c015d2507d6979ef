"""Tables in CSV files, workbooks, Parquet files and frames.

`reader.read_sheet` gives the named columns of any of them. `transitions` and `matrices` make a model of those.
"""
