-- One row per pair: the best with the worst, the second with the second worst, and so on.
-- The middle one of an odd number does not breed, unless it is alone.
select run_id, pair as mother, size + 1 - pair as father
from (select run_id, size, unnest(range(1, greatest(size // 2, 1) + 1)) as pair from sizes)
order by run_id, pair
