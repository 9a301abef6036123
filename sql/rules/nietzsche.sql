-- One row per pair: the best with the second, the third with the fourth, and so on.
-- The last one of an odd number does not breed, unless it is alone.
select run_id, 2 * pair - 1 as mother, least(2 * pair, size) as father
from (select run_id, size, unnest(range(1, greatest(size // 2, 1) + 1)) as pair from sizes)
order by run_id, pair
