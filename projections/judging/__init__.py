"""Work out which rounds each event bears on, gather their context, and have them judged."""
