"""The dashboard: a module for each page or family of pages.

Each has a blueprint named `pages`, which `web.app` finds and registers.
"""
