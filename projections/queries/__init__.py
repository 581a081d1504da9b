"""Queries that read the tables of several projections."""
