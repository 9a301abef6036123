"""The search of schedules: the operators, the rules that they keep, and the populations that they breed."""
