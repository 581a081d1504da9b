"""Read files and posted batches into records and events, and write records back out.

Start at `read_file`, which tells a file's format and hands it to one of these readers:

- `history`: Cutcard's own JSON. The next three translate their rounds into it.
- `sheets`: CSV, TSV and XLSX, with rounds or a wallet statement.
- `nested`: any JSON or XML, by one of the user's `mappings`.
- `suppliers`: the formats that are built in.
- `hands_csv`: a public simulator's hands.

Each yields the items of `reading`. `files` and `parsing` serve them all.
"""
