"""Cutcard's own round history. Every other format is translated into it."""
