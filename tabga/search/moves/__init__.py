"""Small changes to candidates, by kind of variable."""
