"""Read files and posted batches into records and events, and write records back out."""
