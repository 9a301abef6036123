-- An elitism rule. One row per survivor: the best of all, and then children only.
select slot
from candidates
where rank = 1 or is_child
qualify row_number() over (partition by run_id order by rank) <= population_size()
order by run_id, rank
