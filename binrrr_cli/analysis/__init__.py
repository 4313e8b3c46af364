"""One model of a user's data, and what can be asked of it."""
