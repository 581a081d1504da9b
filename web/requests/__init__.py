"""What applies to every request: access, input, errors, paging and logging."""
