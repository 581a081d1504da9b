"""Turn a file into text, JSON values or XML elements, in constant memory."""
