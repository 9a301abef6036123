"""tabga passes what a function names: variables as numpy arrays in row order, and tables as polars frames."""

import numpy as np


def error(use, ridge, sensors, batches):
    """The leave-one-out error of a ridge regression on the chosen sensors."""
    x = batches[sensors["sensor"].filter(use).to_list()].to_numpy()
    y = batches["strength"].to_numpy()
    x, y = x - x.mean(axis=0), y - y.mean()
    hat = x @ np.linalg.solve(x.T @ x + ridge * np.eye(x.shape[1]), x.T)
    residuals = (y - hat @ y) / (1 - 1 / len(y) - hat.diagonal())
    return np.sqrt(np.mean(residuals**2))
