"""What shows whether a source's files are complete: totals, balances, arrivals and rejections."""
