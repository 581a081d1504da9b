"""Who may use the dashboard and the API: users, sessions and tokens."""
