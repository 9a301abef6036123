"""The processes and clusters that run functions and programs."""
