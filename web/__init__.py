"""The Flask application: the dashboard, the table and the API."""
