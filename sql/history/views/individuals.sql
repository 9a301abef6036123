-- One row per evaluation, climbers' trials included.
select
    run_id, e.individual_id, e.generation, e.island,
    r.origins[e.origin + 1] as origin,
    nullif(e.parent_1, 0) as parent_1,
    nullif(e.parent_2, 0) as parent_2,
    left(e.genome::bit::varchar, r.bits)::bit as genome,
    e.fitness, e.violation, e.error
from tabga_store.evaluations as e
join tabga_store.runs as r using (run_id)
