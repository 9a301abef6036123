"""A model of the problem: its SQL read into a graph, on which a trial costs a microsecond. It only ever proposes."""
