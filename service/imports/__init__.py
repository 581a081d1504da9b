"""Import files into the journal, and correct what was imported.

`importer` is the way in. For each file, `file_import` cuts what was read into batches, has a
`plan_*` module decide which events a batch adds, and appends those.
"""
