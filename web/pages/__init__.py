"""The dashboard, a module for each page or family of pages."""
