"""An auditor's pack: one signed zip for a period, and its check."""
