"""What every use case needs: the home, its stores, the log and retried writes."""
