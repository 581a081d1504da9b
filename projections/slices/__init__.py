"""Derive the views as of one position of the journal, in slices that workers take side by side.

The runner follows the events in order, and judges a round again whenever something bears on it.
Here the end is known, so each round is judged in its final context. The rows are the same.
`derivation` has the steps.
"""
