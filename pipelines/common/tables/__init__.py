"""One reader for tables as people save them: CSV, TSV, plain text and workbooks."""
