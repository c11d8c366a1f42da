"""Tables read from CSV, spreadsheets and Parquet."""
