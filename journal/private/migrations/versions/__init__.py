"""One module for each revision. One that has been released is never changed."""
