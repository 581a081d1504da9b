"""What a source is expected to send, and what it says of how much it has sent."""
