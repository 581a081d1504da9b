"""The rows of wallet statements, and the periods that they cover."""
