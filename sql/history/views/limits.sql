-- One row per row of an SQL constraint, for the answer of each run that has ended.
select *, least(value - min, max - value) as slack
from tabga_store.limits
