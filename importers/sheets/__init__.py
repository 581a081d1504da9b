"""Read and write sheets: CSV, TSV or XLSX with rounds, a wallet statement or the public hands.

A file that is read passes through these modules in turn:

1. `delimited` or `workbook` cuts it into grids of raw rows. `workbook_xml`, `workbook_text` and
   `workbook_cells` read what is inside a workbook.
2. `header` finds each grid's header, which gives the `layout` of its columns.
3. `sections` picks out the rows of data below each header, and marks the broken ones.
4. `sheet` stores them all on disk (`row_store`) under their rounds (`round_keys`), and decides how
   the file writes amounts and dates (`notation`).
5. `rounds` or `statement` turns the stored rows into rounds, transactions and rejections. For
   rounds, `bet_rows` tells whose bet each row is, `round_versions` separates a round that was sent
   twice, and `round_builder` reads each version, with `bettor_builder` for each player.
   `bet_and_win` extends `statement` to a sheet with both on one row.

`export` turns a round back into rows, and `writing` saves rows as CSV or XLSX.
"""
