"""Sheets: CSV, TSV and XLSX, with rounds, wallet statements or the public hands."""
