"""What applies to every request: access, input, time zones, errors, paging and logging."""
