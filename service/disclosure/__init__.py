"""What is handed out about one player: a dispute's case file, and all that is held on them."""
