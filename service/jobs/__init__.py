"""Long work that the dashboard starts in the background."""
