"""What a node of the graph can be. Each has a *total*: its constant plus its weighted terms."""

from typing import Any

import numpy as np

CELL, PRODUCT, MAXIMUM, TABLE = range(4)
"""These do not use their total. A cell is given, and the others read their terms one by one."""
SUM, LITERAL, ALL, STEP, RELU, ABS, FLOOR, POWER, EXPONENTIAL, LN, SIN, ASIN, ATAN, TANH = range(4, 18)

TIE_WIDTH = 1e-9
"""A total that is this close to a threshold counts as being on it."""


def output(operation: int, total: Any, parameter: Any) -> Any:
    """A node's value. This runs on arrays in numpy, and on single numbers in the compiled climber."""
    if operation == SUM:
        return total
    if operation == ALL or operation == STEP:
        return (total > parameter) * 1.0
    if operation == RELU:
        return np.maximum(total, 0.0)
    if operation == ABS:
        return np.abs(total)
    if operation == LITERAL:
        return (total == parameter) * 1.0
    if operation == POWER:
        return total**parameter
    if operation == FLOOR:
        return np.floor(total + TIE_WIDTH)
    if operation == EXPONENTIAL:
        return np.exp(total)
    if operation == LN:
        return np.log(total)
    if operation == SIN:
        return np.sin(total)
    if operation == ASIN:
        return np.arcsin(total)
    if operation == ATAN:
        return np.arctan(total)
    return np.tanh(total)
