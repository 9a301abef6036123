-- One row per row of an SQL constraint, for the answer of each run that has ended.
select * exclude (unit), least(value - min, max - value) as slack, unit
from tabga_store.limits
