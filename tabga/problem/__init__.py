"""What is searched: variables, measures and the user's tables."""
