"""The bonus money that statements show, apart from the ledger's cash."""
