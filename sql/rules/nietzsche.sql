-- One row per member, with the rank of the mate that it takes, or 0: the best takes the second, the third the fourth,
-- and so on. The last one of an odd number does not breed, unless it is alone.
select slot, case when size = 1 then 1 when rank % 2 = 1 and rank < size then rank + 1 else 0 end as mate
from ranked
