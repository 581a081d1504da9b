"""A recorded round: its cards and money, and which of its versions is in force."""
