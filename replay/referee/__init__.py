"""Judge one round: was it played and paid by its rules?"""
