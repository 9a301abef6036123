-- One row per generation. `best`, `mean` and `stddev` are over its feasible members.
from tabga_store.generations
order by run_id, generation
