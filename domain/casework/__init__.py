"""What staff do about complaints and findings: disputes, adjustments and their events."""
