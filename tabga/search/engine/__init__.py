"""The loop, and what it keeps: the budget, the cache, the stop rules and the answer so far."""
