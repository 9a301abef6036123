-- One row per survivor: the best few of all, then the best children, then parents if places are left.
select unnest(arg_min(slot, (rank > elites(), not is_child, rank), population_size())) as slot
from (
    select run_id, slot, is_child,
        row_number() over (partition by run_id order by violation, score desc, individual_id desc, slot) as rank
    from candidates
)
group by run_id
