"""Tell people what needs their attention, by e-mail, chat or webhook."""
