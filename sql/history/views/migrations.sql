-- One row per copy of an individual that moved to the next island.
from tabga_store.migrations
