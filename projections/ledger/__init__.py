"""The books: postings, balances and revenue."""
