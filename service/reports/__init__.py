"""Reports, downloads and the overview."""
