-- One row per member, with a wait that is exponential at the rate of its weight. Taking members in order of their waits
-- is the same as spinning the wheel again and again without replacement. Those of no weight come last, at random.
select *, -ln(1 - random) / greatest(weight, 1e-300) as wait
from weighted
