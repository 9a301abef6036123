-- One row per evaluation that may tell of the answer's rows: the first, the last, and better ones that came nearest.
with own as not materialized (
    from tabga_store.evaluations where run_id = $run and fitness is not null
),

chosen as (
    from own where individual_id <= $n
    union all
    from own where individual_id > $evaluations - $n
    union all
    (
        from own where fitness * $sign > $best and individual_id > $evaluations - $latest
        order by violation, individual_id limit $n
    )
)

select fitness, violation, measures, constraint_rows
from chosen left join tabga_store.details using (run_id, individual_id)
order by individual_id
